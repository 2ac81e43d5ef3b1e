#include <unistd.h>

#include "api/names.h"
#include "base/collections.h"
#include "cmd/amvgpud/command_line.h"
#include "daemon/allocation/claims.h"
#include "daemon/allocation/decide.h"
#include "daemon/allocation/preparer.h"
#include "daemon/allocation/recover.h"
#include "daemon/deviceplugin/identify.h"
#include "daemon/dra/cdi_specs.h"
#include "daemon/dra/claim_devices.h"
#include "daemon/dra/resource_slices.h"
#include "daemon/dra/support.h"
#include "daemon/dra/wake_schedule.h"
#include "daemon/enforcement/usage.h"
#include "daemon/reporting/reports.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

// Its limits are delivered by the claim "<name>-claim".
Pod LimitsByClaim(const std::string& name, const std::string& booking = "gpu0,AMD,1024,30:;") {
  Pod pod = MakePod(name, {Asking("main", 1, 1024, 10)}, booking);
  pod.containers[0].by_claim = true;
  pod.containers[0].claims = {{ClaimNameFor(0)}};
  pod.claims = {{ClaimNameFor(0), name + "-claim"}};
  return pod;
}

// Each container names each claim, which has one request for 1024 MiB and a tenth of the CUs.
Pod NamingClaims(const std::string& name, std::vector<Container> containers,
                 const std::vector<std::string>& claims, const std::string& booking) {
  Pod pod = MakePod(name, std::move(containers), booking);
  ClaimRequests requests;
  for (const std::string& claim : claims) {
    pod.claims.push_back({"own-" + claim, claim});
    for (Container& container : pod.containers) container.claims.push_back({"own-" + claim});
    requests.requests.push_back({.claim = "own-" + claim,
                                 .name = "of-" + claim,
                                 .container = pod.containers[0].name,
                                 .memory = MiB{1024},
                                 .cores = Percent{10}});
  }
  SetClaimRequests(pod, requests);
  return pod;
}

Pod SharingPod(const std::string& name) {
  return NamingClaims(name, {Asking(name + "-main", 0)}, {"common"}, ";gpu0,AMD,1024,30:;");
}

class ClaimsOnNode : public testing::Test {
 protected:
  GrantStore::Access Lock() { return store->Lock(After(std::chrono::seconds(30))).value(); }
  NodeFacts facts() const { return {inventory, pods, checkpoint}; }

  StatusOr<Grant> Admit(const Pod& pod) {
    pods.push_back(pod);
    GrantStore::Access access = Lock();
    return preparer.GrantPod(pod, facts(), access);
  }

  StatusOr<std::vector<amvgpu::Setup>> Activate(
      const std::string& name, Preparer::Ledgers ledgers = Preparer::Ledgers::kKeep) {
    GrantStore::Access access = Lock();
    const Grant grant = access.grants().at("uid-" + name);
    return preparer.ActivatePod(grant, facts(), ledgers, access);
  }

  static std::string FirstCus(const StatusOr<Grant>& grant) {
    return FormatCuList(grant.value().containers.at(0).cards.at(0).cus);
  }

  TemporaryFolder folder;
  std::unique_ptr<GrantStore> store = GrantStore::Open(folder.path(), "hook").value();
  kube::Events events{nullptr, "test", "n1"};
  Preparer preparer{{.sysfs_root = folder.path()}, *store, events};
  Inventory inventory = Offering({Mi300x(0), Mi300x(1)});
  std::vector<Pod> pods;
  Checkpoint checkpoint;
};

TEST_F(ClaimsOnNode, TwoClaimsOfOneContainerAreOneSliceWithOneCdiDevice) {
  const Pod pod =
      NamingClaims("p", {Asking("main", 0)}, {"a", "b"}, ";gpu0,AMD,1024,30:;gpu1,AMD,1024,30:;");
  const Grant grant = Admit(pod).value();
  ASSERT_EQ(grant.containers.size(), 1);
  EXPECT_EQ(grant.containers[0].cards.size(), 2);
  const std::string id = ClaimCdiId(grant.claim_id, 0);
  EXPECT_THAT(DevicesOfClaim({"team", "a"}, pod, grant, inventory).value(),
              ElementsAre(PreparedDevice{"of-a", "gpu-0-128", id}));
  EXPECT_THAT(DevicesOfClaim({"team", "b"}, pod, grant, inventory).value(),
              ElementsAre(PreparedDevice{"of-b", "gpu-1-129", id}));
  EXPECT_THAT(Outcome(DevicesOfClaim({"team", "c"}, pod, grant, inventory)),
              HasSubstr("NotBooked"));
  EXPECT_EQ(DecodeGrant(EncodeGrant(grant)).value(), grant);
}

TEST_F(ClaimsOnNode, InvalidPodsAreRefusedByName) {
  EXPECT_THAT(Outcome(Admit(NamingClaims("twice", {Asking("main", 0)}, {"a", "b"},
                                         ";gpu0,AMD,1024,30:;gpu0,AMD,1024,30:;"))),
              HasSubstr("one card twice"));
  Container privileged = Asking("second", 0);
  privileged.privileged = true;
  EXPECT_THAT(Outcome(Admit(NamingClaims("root", {Asking("main", 0), privileged}, {"c"},
                                         ";;gpu0,AMD,1024,30:;"))),
              HasSubstr("container second is privileged"));
  EXPECT_THAT(Outcome(Admit(LimitsByClaim("unbooked", ""))), HasSubstr("NotBooked"));
}

TEST_F(ClaimsOnNode, AClaimOutlastsTheInitContainerThatNamesIt) {
  Pod pod = NamingClaims("p", {Asking("init", 0, 0, 0, Role::kInit), Asking("app", 0)}, {"a"},
                         ";;gpu0,AMD,1024,30:;");
  pod.init_done = true;
  pod.containers[1].runtime_id = "bb";
  EXPECT_EQ(FirstCus(Admit(pod)), "0-23");
  EXPECT_EQ(FirstCus(Admit(LimitsByClaim("next"))), "24-47");
  const ContainerShares shares = SharesOf(ListHolders(Lock().grants(), facts()), inventory);
  EXPECT_THAT(FindBy(shares, &ContainerShare::pod_uid, pod.uid)->runtime_ids,
              testing::Contains("bb"));
}

TEST_F(ClaimsOnNode, PodsThatShareAClaimCountOnceAndKeepItsFilesUntilTheLastHasEnded) {
  const Grant first = Admit(SharingPod("first")).value();
  const std::string spec = EncodeClaimSpec(first.claim_id, {{Activate("first").value().at(0)}});
  const Grant second = Admit(SharingPod("second")).value();
  EXPECT_EQ(second.containers.at(0).name, "second-main");
  EXPECT_EQ(EncodeClaimSpec(second.claim_id, {{Activate("second").value().at(0)}}), spec);
  UsageByDevice usage;
  for (const Holder& holder : ListHolders(Lock().grants(), facts())) usage += holder.usage;
  EXPECT_EQ(usage.at("gpu0").memory, MiB{1024});

  const std::string ledger = store->layout().Ledger(first.claim_id, "slice-0");
  ASSERT_EQ(Outcome(preparer.Unprepare({first.pod_uid}, After(std::chrono::seconds(30)))), "ok");
  EXPECT_TRUE(Exists(ledger));
  ASSERT_EQ(Outcome(preparer.Unprepare({second.pod_uid}, After(std::chrono::seconds(30)))), "ok");
  EXPECT_FALSE(Exists(ledger));
}

TEST_F(ClaimsOnNode, ASpecSetsThePreloadUnlessEveryContainerThatUsesItDoes) {
  const auto sets_preload = [&](const std::string& name) {
    return Activate(name).value().at(0).environment.contains("LD_PRELOAD");
  };
  Pod first = SharingPod("first");
  for (Container& container : first.containers) container.preloads_hook = true;
  ASSERT_EQ(Outcome(Admit(first)), "ok");
  EXPECT_FALSE(sets_preload("first"));
  ASSERT_EQ(Outcome(Admit(SharingPod("second"))), "ok");
  EXPECT_TRUE(sets_preload("first"));
  EXPECT_TRUE(sets_preload("second"));

  Container own = Asking("own", 0);
  own.preloads_hook = true;
  ASSERT_EQ(
      Outcome(Admit(NamingClaims("p", {own, Asking("plain", 0)}, {"a"}, ";;gpu0,AMD,1024,30:;"))),
      "ok");
  EXPECT_TRUE(sets_preload("p"));
}

TEST_F(ClaimsOnNode, PodsThatShareAClaimHaveOneLimit) {
  std::vector<GpuProcess> processes;
  for (const auto& [name, mib] : {std::pair("small", 500), std::pair("large", 600)}) {
    Pod pod = SharingPod(name);
    pod.containers[0].runtime_id = name;
    ASSERT_EQ(Outcome(Admit(pod)), "ok");
    GpuProcess& process = processes.emplace_back();
    process.owner = {pod.uid, name};
    process.vram["gpu0"] = ToBytes(MiB{mib});
  }
  const Grants grants = Lock().grants();
  std::vector<std::string> over;
  for (const SliceUsage& slice : MeasureSlices(processes, grants, pods)) {
    if (slice.is_over()) over.push_back(slice.grant->pod.name);
  }
  EXPECT_THAT(over, ElementsAre("large"));
}

TEST_F(ClaimsOnNode, ALostGrantGetsTheCusThatItsPodReports) {
  ASSERT_EQ(Outcome(Admit(LimitsByClaim("earlier"))), "ok");
  Pod pod = LimitsByClaim("p");
  const Grant lost = Admit(pod).value();
  pods.clear();
  EXPECT_EQ(RecoverClaimGrant(pod, {}, facts()), std::nullopt);
  pod.annotations.merge(ReportFor(pod, &lost, "hook", 0).annotations);
  pod.has_sandbox = true;
  const Grant found = RecoverClaimGrant(pod, {}, facts()).value();
  EXPECT_EQ(found.containers, lost.containers);
  EXPECT_EQ(found.claim_id, lost.claim_id);
  EXPECT_TRUE(found.started);
}

TEST_F(ClaimsOnNode, RestoringFilesLeavesTheLedgerAndFollowsRenumberedDevices) {
  const Grant grant = Admit(LimitsByClaim("p")).value();
  ASSERT_EQ(Outcome(Activate("p")), "ok");
  const StateLayout& state = store->layout();
  const std::string ledger = state.Ledger("uid-p", "main");
  const std::string in_use = folder.path() + "/in-use";
  ASSERT_EQ(link(ledger.c_str(), in_use.c_str()), 0);
  ASSERT_EQ(Outcome(RemoveTree(state.Hook(grant.hook))), "ok");
  inventory[0].gpu.render_minor = 140;

  EXPECT_THAT(Activate("p").value().at(0).device_nodes, testing::Contains("/dev/dri/renderD140"));
  EXPECT_THAT(ReadFile(state.Limits("uid-p", "main")).value(), HasSubstr("render=140"));
  EXPECT_TRUE(Exists(state.Hook(grant.hook)));
  EXPECT_TRUE(IsSameFile(ledger, in_use));
  ASSERT_EQ(Outcome(Activate("p", Preparer::Ledgers::kRenew)), "ok");
  EXPECT_FALSE(IsSameFile(ledger, in_use));

  inventory[0].fault = "it is gone";
  EXPECT_THAT(Outcome(Activate("p")), HasSubstr("is unhealthy: it is gone"));
}

TEST(ClaimUser, IsTheLivePodOfTheClaimsNamespace) {
  std::vector<Pod> pods = {SharingPod("old"), SharingPod("new"), LimitsByClaim("p")};
  pods[0].deleting = true;
  EXPECT_EQ(FindClaimUser({"team", "common"}, pods), &pods[1]);
  EXPECT_EQ(FindClaimUser({"other", "common"}, pods), nullptr);
  EXPECT_FALSE(IsMadeFor({"team", "common"}, pods[1]));
  EXPECT_TRUE(IsMadeFor({"team", "p-claim"}, pods[2]));
}

TEST(ClaimUser, IsNeverTakenForThePodOfAnAllocateCall) {
  const StatusOr<Identified> found =
      Identify({{{"team", "claim"}}, {{"team", "plain"}}}, {},
               {LimitsByClaim("claim"), MakePod("plain", {Asking("main", 1)})});
  EXPECT_EQ(found.value().pod.name.name, "plain");
}

TEST(ClaimSpecs, OnlyOursAreRemoved) {
  const TemporaryFolder folder;
  folder.Write("amd.com-gpu.json", "{}");
  EXPECT_TRUE(WriteClaimSpec(folder.path(), "a", "1").value());
  EXPECT_FALSE(WriteClaimSpec(folder.path(), "a", "1").value());
  EXPECT_TRUE(WriteClaimSpec(folder.path(), "b", "1").value());
  EXPECT_EQ(Outcome(RemoveClaimSpecsExcept(folder.path(), {"b"})), "ok");
  EXPECT_THAT(ListFolder(folder.path()), ElementsAre("amd.com-gpu.json", "amvgpu.io-slice_b.json"));
}

TEST(ClaimSupport, ARuntimeMustBeKnownToHaveCdi) {
  const StatusOr<bool> silent = Unavailable("no answer");
  const auto code = [](const char* runtime, const StatusOr<bool>& setting) {
    return CheckRuntimeHasCdi(runtime, setting).code();
  };
  EXPECT_EQ(code("containerd://1.6.20~ds1", silent), StatusCode::kFailedPrecondition);
  EXPECT_EQ(code("containerd://1.7.24", silent), StatusCode::kUnknown);
  EXPECT_EQ(code("containerd://1.7.24", ReadCdiSetting(R"({"enableCDI":true})")), StatusCode::kOk);
  EXPECT_EQ(code("containerd://2.1.9", ReadCdiSetting(R"({"enableCDI":false})")),
            StatusCode::kFailedPrecondition);
  EXPECT_EQ(code("containerd://2.0.5-k3s1", ReadCdiSetting("{}")), StatusCode::kOk);
  EXPECT_EQ(code("cri-o://1.34.0", silent), StatusCode::kOk);
  EXPECT_EQ(code("docker://27.1.1", silent), StatusCode::kUnknown);
  EXPECT_THAT(Outcome(CheckKubeletHasDra("v1.33.5")), HasSubstr("1.34 or later"));
  EXPECT_EQ(Outcome(CheckKubeletHasDra("v1.34.3-eks-1")), "ok");
}

TEST(ClaimSupport, DeliveryDraNeedsTheCoordinator) {
  EXPECT_EQ(ParseCommandLine({"plugin", "--delivery=dra"})->plugin.delivery, Delivery::kDra);
  EXPECT_THAT(Outcome(ParseCommandLine({"plugin", "--delivery=dra", "--mode=hami"})),
              HasSubstr("needs --mode=coordinator"));
}

// The seconds from `from` until `until` at which the pod is woken.
std::vector<int> WakeTimes(WakeSchedule& schedule, const Pod& pod, int from, int until) {
  std::vector<int> times;
  for (int second = from; second < until; ++second) {
    if (!schedule.TakeDue({pod}, Deadline(std::chrono::seconds(second))).empty())
      times.push_back(second);
  }
  return times;
}

TEST(WakeSchedule, BacksOffUntilSomethingChanges) {
  WakeSchedule schedule;
  const Pod pod = LimitsByClaim("p");
  EXPECT_THAT(WakeTimes(schedule, pod, 0, 300), ElementsAre(3, 9, 21, 45, 93));
  schedule.NoteChance(Deadline(std::chrono::seconds(300)));
  EXPECT_THAT(WakeTimes(schedule, pod, 300, 310), ElementsAre(300, 306));
  schedule.NotePrepared(pod.uid);
  EXPECT_THAT(WakeTimes(schedule, pod, 310, 600), IsEmpty());
  EXPECT_THAT(WakeTimes(schedule, MakePod("plain", {Asking("main", 1)}), 0, 60), IsEmpty());
}

TEST(WakeSchedule, ARestoredSpecWakesOnlyAPodWithAWaitingContainer) {
  WakeSchedule schedule;
  Pod pod = LimitsByClaim("p");
  pod.has_sandbox = true;
  schedule.NoteNewSpec(pod.uid);
  EXPECT_THAT(WakeTimes(schedule, pod, 0, 60), IsEmpty());
  pod.containers[0].waiting_reason = "CreateContainerError";
  schedule.NoteNewSpec(pod.uid);
  EXPECT_THAT(WakeTimes(schedule, pod, 60, 120), ElementsAre(60));
}

class NodeSlices : public testing::Test {
 protected:
  SliceWrites Plan() const {
    return PlanSliceWrites({.uid = "u", .name = "n1"}, inventory, present);
  }

  void Store(const SliceWrites& writes) {
    for (const json::value& slice : writes.creations)
      present[AsString(At(slice, {"metadata", "name"}))] = slice;
  }

  json::array& devices() { return present.at("amvgpu-u-0").at("spec").at("devices").as_array(); }

  Inventory inventory = Offering({Mi300x(0), Mi300x(1)});
  ResourceSlices present;
};

TEST_F(NodeSlices, WhatTheApiServerDropsOrRespellsCausesNoWrite) {
  Store(Plan());
  EXPECT_TRUE(Plan().empty());
  for (json::value& device : devices()) {
    device.as_object().erase("allowMultipleAllocations");
    for (auto& capacity : device.at("capacity").as_object())
      capacity.value().as_object().erase("requestPolicy");
    device.at("capacity").at("memory").at("value") = "201310208Ki";
  }
  EXPECT_TRUE(Plan().empty());
}

TEST_F(NodeSlices, AFaultyCardLeavesInTheNextGeneration) {
  Store(Plan());
  inventory[0].info.healthy = false;
  const json::value slice = Plan().replacements.at(0);
  EXPECT_EQ(AsInteger(At(slice, {"spec", "pool", "generation"})), 2);
  EXPECT_EQ(AsArray(At(slice, {"spec", "devices"})).size(), 1);
}

TEST_F(NodeSlices, HoldAtMost128DevicesAndOnlyOursAreRemoved) {
  inventory.resize(129, inventory[0]);
  Store(Plan());
  EXPECT_EQ(devices().size(), 128);
  present["n1-gpu.amd.com-x7"] = json::object();
  inventory.resize(2);
  EXPECT_THAT(Plan().removals, ElementsAre("amvgpu-u-1"));
}

}  // namespace
}  // namespace amvgpu
