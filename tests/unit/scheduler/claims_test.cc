#include "api/claim_allocation.h"
#include "api/names.h"
#include "api/resource_claim.h"
#include "base/collections.h"
#include "model/attributes.h"
#include "scheduler/cache/booked_shares.h"
#include "scheduler/decide/gating.h"
#include "scheduler/scheduler.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {
namespace {

json::value JsonOf(const std::string& text) { return ParseJson(text).value(); }

// `exactly` holds further fields of its one request, and `more` those beside the requests.
json::value ClaimOf(const std::string& exactly, const std::string& more = "") {
  return JsonOf(R"({"metadata": {"name": "c"}, "spec": {"devices": {"requests": [{"name": "gpu",
      "exactly": {"deviceClassName": "gpu.amd.com")" +
                exactly + "}}]" + more + "}}}");
}

std::string SliceParameters(const std::string& fields) {
  return R"(, "config": [{"opaque": {"driver": "gpu.amd.com", "parameters":
      {"apiVersion": "amvgpu.io/v1alpha1", "kind": "Slice", )" +
         fields + "}}}]";
}

constexpr const char* kClaimUser =
    R"({"name": "main", "resources": {"claims": [{"name": "mine"}]}})";

ClusterPod PodWithClaim(const std::string& name, const std::string& containers = kClaimUser) {
  ClusterPod pod = ReadClusterPod(JsonOf(
      R"({"spec": {"resourceClaims": [{"name": "mine", "resourceClaimName": "c"}], "containers": [)" +
      containers + "]}}"));
  pod.name = {"team", name};
  pod.uid = "uid-" + name;
  return pod;
}

ClaimLookup Only(const json::value& claim) {
  static const json::value nic = JsonOf(
      R"({"spec": {"selectors": [{"cel": {"expression": "device.driver == 'nic.example.com'"}}]}})");
  return [claim](const std::string& kind, const std::string& name) {
    if (kind == "DeviceClass") return name == "nic" ? &nic : nullptr;
    return claim.is_null() ? nullptr : &claim;
  };
}

ClaimRequest RequestIn(const json::value& claim) {
  return ResolveClaims(PodWithClaim("p"), Only(claim)).value().ours.requests.at(0);
}

constexpr const char* kSixteenGiB =
    R"(, "capacity": {"requests": {"memory": "16Gi", "gpu.amd.com/computeUnits": "70"}})";

TEST(Claims, SizesComeFromCapacityOrParameters) {
  EXPECT_EQ(RequestIn(ClaimOf("")).memory, std::nullopt);
  EXPECT_EQ(RequestIn(ClaimOf(kSixteenGiB)).memory, MiB{16384});
  EXPECT_EQ(RequestIn(ClaimOf(kSixteenGiB)).cus, Cus{70});
  EXPECT_EQ(RequestIn(ClaimOf(R"(, "capacity": {"requests": {"memory": "1G"}})")).memory, MiB{954});
  const ClaimRequest request =
      RequestIn(ClaimOf("", SliceParameters(R"("gpumem": 4096, "gpucores": "25")")));
  EXPECT_EQ(request.memory, MiB{4096});
  EXPECT_EQ(request.cores, Percent{25});
}

TEST(Claims, ASizeThatTheApiServerDroppedStillCounts) {
  const json::value written = ClaimOf(kSixteenGiB);
  for (const auto& [key, value] :
       StringMap{{names::kClaimSizes, EncodeCapacityRequests(written)},
                 {"kubectl.kubernetes.io/last-applied-configuration", ToText(written)}})
    EXPECT_EQ(RequestIn(Marked(ClaimOf(""), "annotations", key, value)), RequestIn(written)) << key;
}

TEST(Claims, UnsupportedFormsAreRefusedByName) {
  const auto refusal = [](const json::value& claim, const std::string& containers = kClaimUser) {
    return Outcome(ResolveClaims(PodWithClaim("p", containers), Only(claim)));
  };
  EXPECT_THAT(refusal(ClaimOf(R"(, "allocationMode": "All")")), HasSubstr("allocationMode All"));
  EXPECT_THAT(refusal(ClaimOf(R"(, "adminAccess": true)")), HasSubstr("adminAccess"));
  EXPECT_THAT(refusal(ClaimOf(R"(, "capacity": {"requests": {"simdUnits": "4"}})")),
              HasSubstr("simdUnits"));
  EXPECT_THAT(refusal(ClaimOf(R"(, "capacity": {"requests": {"memory": "16384"}})")),
              HasSubstr("as in 16Gi"));
  EXPECT_THAT(refusal(ClaimOf("", SliceParameters(R"("gpumemory": 1)"))), HasSubstr("gpumemory"));
  EXPECT_THAT(refusal(ClaimOf("", SliceParameters(R"("gpumem": 0)"))), HasSubstr("from 1 to"));
  EXPECT_THAT(refusal(ClaimOf(R"(}}, {"name": "net", "exactly": {"deviceClassName": "nic")")),
              HasSubstr("a claim of its own"));
  EXPECT_THAT(refusal(JsonOf(R"({"spec": {"devices": {"requests": [{"name": "gpu",
      "firstAvailable": [{"deviceClassName": "gpu.amd.com"}]}]}}})")),
              HasSubstr("firstAvailable"));
  EXPECT_THAT(refusal(ClaimOf(""), R"({"name": "main"})"), HasSubstr("no container uses"));
  EXPECT_THAT(refusal(ClaimOf(""), R"({"name": "main", "resources": {"claims": [{"name": "mine"}],
      "limits": {"amd.com/gpu": "1"}}})"),
              HasSubstr("keep one of them"));
  EXPECT_THAT(
      refusal(ClaimOf(R"(}}, {"name": "two", "exactly": {"deviceClassName": "gpu.amd.com")"),
              std::string(kClaimUser) + R"(, {"name": "other", "resources":
                          {"claims": [{"name": "mine", "request": "two"}]}})"),
      HasSubstr("share only some"));
}

class DeliveryThroughDra : public testing::Test {
 protected:
  DeliveryThroughDra() {
    for (const char* name : {"n1", "n2"})
      EXPECT_EQ(Outcome(scheduler_.UpdateNode(ReadClusterNode(NodeOf(name, 1)))), "ok");
    scheduler_.StartLeading();
  }

  PodMutation Admit(ClusterPod& pod, const json::value& claim = ClaimOf("")) {
    return ReviewNewPod(scheduler_.cache(), pod, Only(claim)).value();
  }

  // As kube-scheduler does. Returns the node, or "".
  std::string Bind(ClusterPod& pod) {
    pod.gated = false;
    const Scheduler::Filtered filtered = scheduler_.Filter(pod, {"n1", "n2"});
    if (filtered.passed.empty()) return "";
    pod.node = filtered.passed.front();
    pod.annotations[names::kAllocated] =
        EncodeBooking(scheduler_.Reserve(pod.uid, pod.node).value());
    scheduler_.UpdatePod(pod);
    EXPECT_EQ(Outcome(scheduler_.cache().CheckInvariants()), "ok");
    return pod.node;
  }

  int SlicesOn(const std::string& node) const {
    EXPECT_EQ(Outcome(scheduler_.cache().CheckInvariants()), "ok");
    return scheduler_.cache().FindNode(node)->requested.devices.at(0).slots;
  }

  Scheduler& scheduler() { return scheduler_; }

 private:
  Scheduler scheduler_{{.delivery = Delivery::kDra}};
};

TEST_F(DeliveryThroughDra, LimitsAreRenamedAndGetAClaim) {
  ClusterPod pod = ReadClusterPod(PodOf("team/p", 25));
  const PodMutation mutation = Admit(pod);
  EXPECT_THAT(mutation.add_claims, ElementsAre(0));
  EXPECT_EQ(mutation.drop_limits.at(0).name, names::kGpu);
  EXPECT_EQ(mutation.add_limits.at(0).name, names::kGpuByClaim);
  EXPECT_EQ(pod.scheduler, "amvgpu");
  EXPECT_FALSE(mutation.add_claims_gate);
}

TEST_F(DeliveryThroughDra, OnlyAPodThatMayHaveOurClaimsIsTakenOver) {
  ClusterPod foreign = PodWithClaim("p");
  EXPECT_FALSE(Admit(foreign, JsonOf(R"({"spec": {"devices": {"requests":
      [{"name": "net", "exactly": {"deviceClassName": "nic"}}]}}})"))
                   .set_scheduler);
  ClusterPod early = PodWithClaim("q");
  EXPECT_TRUE(Admit(early, nullptr).add_claims_gate);
  EXPECT_EQ(early.scheduler, "amvgpu-claims");
}

TEST_F(DeliveryThroughDra, AResourceQuotaOnTheCountStillRefusesAPod) {
  scheduler().UpdateResourceQuota({.uid = "q", .ns = "team", .limit = {.devices = 1}});
  ClusterPod first = ReadClusterPod(PodOf("team/p", 25));
  ClusterPod second = first;
  Admit(first);
  scheduler().UpdatePod(first);
  EXPECT_THAT(Outcome(ReviewNewPod(scheduler().cache(), second)), HasSubstr("exceeded quota"));
}

TEST_F(DeliveryThroughDra, PodsThatShareAClaimBookOnceUntilTheLastEnds) {
  std::vector<ClusterPod> pods = {
      PodWithClaim("a", std::string(R"({"name": "log"}, )") + kClaimUser), PodWithClaim("b"),
      PodWithClaim("c")};
  for (ClusterPod& pod : pods) {
    Admit(pod);
    scheduler().UpdatePod(pod);
  }
  scheduler().Filter(pods[0], {"n1"});
  scheduler().Filter(pods[1], {"n2"});  // it knows of no holder yet
  const std::string node = Bind(pods[0]);
  EXPECT_FALSE(scheduler().Reserve(pods[1].uid, "n2").ok());
  EXPECT_EQ(Bind(pods[1]), node);
  EXPECT_EQ(";" + pods[1].annotations.at(names::kAllocated),
            pods[0].annotations.at(names::kAllocated));
  EXPECT_EQ(SlicesOn("n1") + SlicesOn("n2"), 1);

  scheduler().RemovePod(pods[0].uid);
  scheduler().UpdatePod(pods[1]);
  EXPECT_EQ(SlicesOn(node), 1);
  scheduler().RemovePod(pods[1].uid);
  EXPECT_EQ(SlicesOn(node), 0);
  EXPECT_NE(Bind(pods[2]), "");
  EXPECT_EQ(SlicesOn(pods[2].node), 1);
}

TEST_F(DeliveryThroughDra, ASharedSliceIsIdleOnlyOnceItsPodIsAlone) {
  scheduler().SetTime(5000);
  std::vector<ClusterPod> pods = {PodWithClaim("a"), PodWithClaim("b")};
  for (ClusterPod& pod : pods) {
    Admit(pod);
    scheduler().UpdatePod(pod);
    Bind(pod);
  }
  const auto is_counted_idle_since = [&](Time since) {
    pods[0].annotations[names::kIdleSince] = FormatTime(since);
    scheduler().UpdatePod(pods[0]);
    const Cache& cache = scheduler().cache();
    BookedShares shares;
    shares.Add(cache, *cache.FindNode(pods[0].node));
    const bool is_idle = cache.FindPod(pods[0].uid)->workload->idleness != Idleness::kBusy;
    EXPECT_EQ(shares.Over(1000).begin()->second.idle > 0, is_idle);
    return is_idle;
  };
  EXPECT_FALSE(is_counted_idle_since(1000));
  scheduler().RemovePod(pods[1].uid);
  EXPECT_TRUE(is_counted_idle_since(2000));
}

TEST(Claims, TheRenamedLimitIsNoWayPastAQuotaOrTheWebhook) {
  Scheduler scheduler({});
  scheduler.UpdateResourceQuota({.uid = "q", .ns = "team", .limit = {.devices = 1}});
  ClusterPod pod =
      ReadClusterPod(JsonOf(R"({"metadata": {"namespace": "team"}, "spec": {"containers":
      [{"name": "main", "resources": {"limits": {"amvgpu.io/gpu": "2"}}}]}})"));
  EXPECT_THAT(ReadRequirements(pod, {}).validation_error, HasSubstr("ask for amd.com/gpu"));
  EXPECT_THAT(Outcome(ReviewNewPod(scheduler.cache(), pod)), HasSubstr("exceeded quota"));
}

TEST_F(DeliveryThroughDra, AClaimIsAllocatedAnewOnlyWhileNoOtherPodHoldsIt) {
  ClusterPod pod = PodWithClaim("a");
  Admit(pod);
  const std::vector<Device>& devices = scheduler().cache().FindNode("n1")->offer.devices;
  const auto on = [&](const std::string& node) {
    const Allocations booking = {{}, {Role::kApp, {{devices[0].id, "", MiB{1024}, Cus{8}}}}};
    return AllocationsOfClaims(pod, booking, node, devices).at(0).allocation;
  };
  json::value claim = ClaimOf("");
  const auto writes_for = [&](const Pod& user, const json::object& allocation,
                              const ClaimSharing& sharing = {}) {
    int writes = 0;
    for (std::optional<ClaimWrite> write;
         (write = NextClaimWrite(claim, user, allocation, sharing).value()).has_value(); ++writes)
      claim = write->object;
    return writes;
  };
  EXPECT_EQ(writes_for(pod, on("n1")), 2);  // the finalizer, and the allocation
  EXPECT_EQ(writes_for(pod, on("n1")), 0);
  EXPECT_EQ(writes_for(pod, on("n2")), 2);  // cleared first
  const json::value result =
      AsArray(At(claim, {"status", "allocation", "devices", "results"})).at(0);
  EXPECT_EQ(At(result, {"pool"}), "n2");
  EXPECT_EQ(AsString(At(result, {"device"})), DraNameOf(devices[0]));
  EXPECT_THAT(Outcome(NextClaimWrite(claim, PodWithClaim("b"), on("n2"), {})),
              HasSubstr("pod a holds it"));
  EXPECT_EQ(writes_for(PodWithClaim("b"), on("n2"), {.takes_any_allocation = true}), 1);
  EXPECT_THAT(Outcome(NextClaimWrite(claim, pod, on("n1"), {})), HasSubstr("pod b holds it"));
  EXPECT_EQ(writes_for(pod, on("n1"), {.followers = {"uid-b"}}), 2);
}

}  // namespace
}  // namespace amvgpu
