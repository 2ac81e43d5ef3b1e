#include <fcntl.h>
#include <rapidcheck.h>

#include <filesystem>

#include "api/booking.h"
#include "api/names.h"
#include "api/requests.h"
#include "daemon/allocation/decide.h"
#include "daemon/allocation/preparer.h"
#include "daemon/allocation/recover.h"
#include "daemon/allocation/setup.h"
#include "daemon/deviceplugin/preference.h"
#include "daemon/deviceplugin/records.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

// The node's decisions, with no I/O around them.
class AllocatedNode {
 public:
  Holders holders() const { return ListHolders(grants, {inventory, pods, checkpoint}); }

  StatusOr<Grant> Admit(const Pod& pod) {
    pods.push_back(pod);
    ASSIGN_OR_RETURN(const Allocations booking, ReadAllocations(pod));
    ASSIGN_OR_RETURN(Grant grant, DecideGrant(pod, booking, inventory, holders()));
    grant.sequence = ++admitted_;
    grant.hook = "hook.so";
    return grants[pod.uid] = grant;
  }

  std::string Start(const std::string& name) {
    Grant& grant = grants.at("uid-" + name);
    const Status room = CheckRoom(grant, holders(), inventory);
    grant.started = room.ok();
    return Outcome(room);
  }

  Inventory inventory = Offering({Mi300x(0), Mi300x(1)});
  Grants grants;
  std::vector<Pod> pods;
  Checkpoint checkpoint;

 private:
  std::int64_t admitted_ = 0;
};

class NodeDecisions : public testing::Test, public AllocatedNode {
 protected:
  amvgpu::Setup SetupOf(const Pod& pod, bool use_cdi = false) {
    const Grant grant = Admit(pod).value();
    const ContainerGrant& container = grant.containers[0];
    return SetupForGrant(grant, container, DevicesOf(container, inventory).value(), inventory,
                         {.state = {"/state"}, .use_cdi = use_cdi});
  }
};

Pod Slice(const std::string& name, int mib, int percent, int cus) {
  return MakePod(name, {Asking("main", 1, mib, percent)},
                 fmt::format("gpu0,AMD,{},{}:;", mib, cus));
}

std::string CusOf(const StatusOr<Grant>& grant, size_t container = 0) {
  return FormatCuList(grant.value().containers.at(container).cards.at(0).cus);
}

TEST_F(NodeDecisions, ABookingMayNotPassTheContainersOwnLimits) {
  const std::map<std::string, std::string> refusals = {
      {"gpu0,AMD,20000,30:;", "it books 20000 MiB, where the limits and the card allow 1024"},
      {"gpu0,AMD,0,30:;", "it books 196592 MiB"},
      {"gpu0,AMD,-1,30:;", "it books -1 MiB"},
      {"gpu0,AMD,1024,304:;", "it books 304 CUs, where the limits allow 1 to 30"},
      {"gpu0,AMD,1024,0:;", "it books 0 CUs"},
      {"gpu0,AMD,1024,30:gpu1,AMD,1024,30:;", "it books 2 cards, and amd.com/gpu is 1"},
      {"gpu9,AMD,1024,30:;", "this node offers no GPU \"gpu9\""},
      {"gpu0,AMD,4Gi,30:;", "is not of the form id,type,MiB,CUs"},
      {"junk", "it books cards for 0 containers"}};
  for (const auto& [booking, refusal] : refusals) {
    EXPECT_THAT(Outcome(Admit(MakePod("p", {Asking("main", 1, 1024, 10)}, booking))),
                HasSubstr(refusal));
  }
  EXPECT_THAT(
      Outcome(Admit(MakePod("p", {Asking("main", 2, 1, 10)}, "gpu0,AMD,1,8:gpu0,AMD,1,8:;"))),
      HasSubstr("one card twice"));
}

TEST_F(NodeDecisions, APrivilegedSliceIsRefusedWithTheTrueReason) {
  Pod pod = Slice("p", 1024, 10, 30);
  pod.containers[0].privileged = true;
  EXPECT_THAT(Outcome(Admit(pod)), HasSubstr("container main is privileged"));
}

TEST_F(NodeDecisions, InitContainersLendTheirCusAndSidecarsDoNot) {
  const auto grant = Admit(MakePod("p",
                                   {Asking("sidecar", 1, 1, 5, Role::kSidecar),
                                    Asking("init", 1, 1, 20, Role::kInit), Asking("app", 1, 1, 10)},
                                   "gpu0,AMD,1,15:;gpu0,AMD,1,60:;gpu0,AMD,1,30:;"));
  EXPECT_EQ(CusOf(grant, 0), "0-7");
  EXPECT_EQ(CusOf(grant, 1), "8-63");
  EXPECT_EQ(CusOf(grant, 2), "8-31");
  pods[0].init_done = true;
  EXPECT_EQ(CusOf(Admit(Slice("next", 1, 10, 30))), "32-55");
}

TEST_F(NodeDecisions, ALostGrantIsRebuiltWithTheCusThatItsContainerHas) {
  ASSERT_EQ(Outcome(Admit(Slice("earlier", 1024, 10, 30))), "ok");
  const Pod pod = Slice("p", 1024, 10, 30);
  checkpoint = {{pod.uid, "main", {}, SetupOf(pod)}};
  Grant lost = grants.at(pod.uid);
  lost.sequence = 0;
  EXPECT_EQ(RecoverGrant(pod, checkpoint, inventory, {"/state"}), lost);
  checkpoint[0].setup.mounts.clear();  // another plugin's answer
  EXPECT_EQ(RecoverGrant(pod, checkpoint, inventory, {"/state"}), std::nullopt);
}

TEST_F(NodeDecisions, ASlotThatKubeletHasForgottenGivingIsNotPreferred) {
  pods = {Slice("live", 1, 10, 30), Slice("ended", 1, 10, 30)};
  pods[1].phase = "Succeeded";
  checkpoint = {
      {"uid-live", "main", {"a"}}, {"uid-ended", "main", {"b"}}, {"uid-gone", "main", {"c"}}};
  EXPECT_THAT(TrulyFree({"a", "b", "c", "d"}, checkpoint, pods), ElementsAre("b", "c", "d"));
}

TEST_F(NodeDecisions, RoundingNeverFailsAValidlyPlacedPod) {
  ASSERT_EQ(CusOf(Admit(Slice("large", 1, 98, 297))), "0-295");
  ASSERT_EQ(CusOf(Admit(Slice("small", 1, 1, 3))), "296-303");
  const auto last = Admit(Slice("last", 1, 1, 3));
  EXPECT_EQ(CusOf(last), "0-7");
  EXPECT_TRUE(last->shares_cus);
  for (const char* name : {"last", "small", "large"}) EXPECT_EQ(Start(name), "ok");
}

TEST_F(NodeDecisions, APodWithoutRoomIsGrantedAndWaitsForTheHolderToStop) {
  ASSERT_EQ(Outcome(Admit(Slice("holder", 150000, 50, 152))), "ok");
  pods.clear();  // force-deleted
  ASSERT_EQ(CusOf(Admit(Slice("next", 100000, 50, 152))), "152-303");
  EXPECT_EQ(Start("next"),
            "no room on GPU 0000:01:00.0: 100000 MiB are granted and 46592 are free; it is held by "
            "team/holder (stopping) [NoRoomYet]");
  grants.erase("uid-holder");
  EXPECT_EQ(Start("next"), "ok");
}

TEST_F(NodeDecisions, OfTwoPodsBookedOnTheSameRoomTheEarlierStarts) {
  ASSERT_EQ(Outcome(Admit(Slice("first", 1, 60, 182))), "ok");
  ASSERT_FALSE(Admit(Slice("second", 1, 60, 182)).value().shares_cus);
  EXPECT_THAT(Start("second"), HasSubstr("182 CUs are granted and 122 are free"));
  EXPECT_EQ(Start("first"), "ok");
  pods[0].phase = "Succeeded";
  EXPECT_EQ(Start("second"), "ok");
}

TEST_F(NodeDecisions, CusThatAnotherPluginSoldAreNotSoldAgain) {
  pods = {Slice("hami", 1024, 25, 76), Slice("junk", 1024, 1, 3),
          MakePod("rocm", {Asking("main", 1)})};
  pods[0].annotations[names::kAllocatedCus] = R"({"gpu0": "0-75"})";
  pods[1].annotations[names::kAllocatedCus] = "not JSON";
  checkpoint = {{"uid-hami", "main", {"0000:01:00.0#3"}},
                {"uid-junk", "main", {"0000:01:00.0#4"}},
                {"uid-rocm", "main", {"0000:02:00.0"}}};
  EXPECT_EQ(CusOf(Admit(Slice("ours", 1024, 25, 76))), "80-151");
  ASSERT_EQ(Outcome(Admit(MakePod("late", {Asking("main", 1, 1, 5)}, "gpu1,AMD,1,15:;"))), "ok");
  EXPECT_THAT(Start("late"), HasSubstr("held by team/rocm"));
}

TEST_F(NodeDecisions, APodThatBypassedHamiGoesWhereNothingIsBookedOrHeld) {
  pods = {MakePod("bound-but-not-admitted", {Asking("main", 1)}, "gpu1,AMD,196592,304:;")};
  const Pod stray = MakePod("stray", {Asking("main", 1, 1024, 10)});
  EXPECT_EQ(EncodeBooking(PlaceHere(stray, inventory, holders()).value()),
            "gpu0,AMD Instinct MI300X,1024,30:;");
  EXPECT_THAT(Outcome(PlaceHere(MakePod("many", {Asking("main", 16)}), inventory, holders())),
              HasSubstr("2/16 NodeInsufficientDevice"));
}

TEST_F(NodeDecisions, OneViewShowsGrantsBookingsAndWholeDevices) {
  ASSERT_EQ(Outcome(Admit(Slice("granted", 1024, 10, 30))), "ok");
  pods.push_back(Slice("booked", 0, 25, 76));
  pods.push_back(MakePod("whole", {Asking("main", 1)}));
  checkpoint = {{"uid-whole", "main", {"0000:02:00.0"}}, {"uid-ended", "main", {"0000:02:00.0"}}};
  std::vector<std::string> rows;
  for (const ContainerShare& it : SharesOf(holders(), inventory))
    rows.push_back(fmt::format("{} {} {} {}", it.pod.name, it.id, it.memory.count, it.cus.count));
  EXPECT_THAT(
      rows, ElementsAre("granted gpu0 1024 24", "booked gpu0 196592 76", "whole gpu1 196592 304"));
  EXPECT_EQ(Start("granted"), "ok");  // a pod that is only booked is not in its way
}

TEST_F(NodeDecisions, APodIsPreparedOnceAndLeavesNothingWhenItIsUnprepared) {
  const TemporaryFolder state;
  const auto store = GrantStore::Open(state.path(), "hook").value();
  kube::Events events(nullptr, "", "");
  Preparer preparer({.sysfs_root = state.path(), .dev_root = state.path()}, *store, events);
  pods = {Slice("p", 1024, 10, 30)};
  const Preparer::Owner owner{pods[0], pods[0].containers[0]};
  const NodeFacts facts{inventory, pods, checkpoint};
  const amvgpu::Setup setup = preparer.Prepare(owner, facts, kube::Soon()).value();
  EXPECT_EQ(preparer.Prepare(owner, facts, kube::Soon())->environment, setup.environment);
  checkpoint = {{"uid-p", "main", {}, setup}};
  ASSERT_EQ(Outcome(preparer.Activate(checkpoint, facts, /*knows_pods=*/true, kube::Soon())), "ok");
  const std::string limits = store->layout().Limits("uid-p", "main");
  const std::string whole = ReadFile(limits).value();
  const Descriptor mounted(open(limits.c_str(), O_RDONLY | O_CLOEXEC));
  std::filesystem::resize_file(limits, 20);
  ASSERT_EQ(Outcome(preparer.RestoreLimits(inventory, store->Lock(kube::Soon()).value())), "ok");
  EXPECT_EQ(ReadAll(mounted, limits, kDefaultFileLimit).value(), whole);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Outcome(preparer.Unprepare({"uid-p"}, kube::Soon())), "ok");
  EXPECT_THAT(ListFolder(store->layout().Pods()), IsEmpty());
}

TEST_F(NodeDecisions, ASliceIsDescribedInTheOrderThatRocmUses) {
  const auto setup =
      SetupOf(MakePod("p", {Asking("main", 2, 4096, 25)}, "gpu1,AMD,4096,76:gpu0,AMD,2048,30:;"));
  EXPECT_EQ(setup.environment,
            (StringMap{{"ROCR_VISIBLE_DEVICES", "GPU-000000000000abc0,GPU-000000000000abc1"},
                       {"HIP_VISIBLE_DEVICES", "0,1"},
                       {"HIP_DEVICE_MEMORY_LIMIT_0", "2048m"},
                       {"HIP_DEVICE_MEMORY_LIMIT_1", "4096m"},
                       {"HSA_CU_MASK", "0:0-23;1:0-71"},
                       {"AMVGPU_INITIAL_CU_MASK", "0:0-23;1:0-71"},
                       {"LD_PRELOAD", "/usr/local/vgpu/libamvgpu.so"}}));
  EXPECT_THAT(setup.device_nodes, ElementsAre("/dev/kfd", "/dev/dri/card0", "/dev/dri/renderD128",
                                              "/dev/dri/card1", "/dev/dri/renderD129"));
  const ContainerGrant& container = grants.at("uid-p").containers[0];
  EXPECT_EQ(LimitsFile(grants.at("uid-p"), container, DevicesOf(container, inventory).value()),
            "amvgpu-limits 1\n"
            "gpu id=1000 render=128 memory=2147483648 cus=0-23 xccs=8\n"
            "gpu id=1001 render=129 memory=4294967296 cus=0-71 xccs=8\n");
}

TEST_F(NodeDecisions, AWholeGpuGetsNoHookAndNoMask) {
  inventory[1].gpu.unique_id = 0;
  const auto setup =
      SetupOf(MakePod("p", {Asking("main", 1)}, "gpu1,AMD,196592,304:;"), /*use_cdi=*/true);
  EXPECT_EQ(setup.environment,
            (StringMap{{"ROCR_VISIBLE_DEVICES", "0"}, {"HIP_VISIBLE_DEVICES", "0"}}));
  EXPECT_THAT(setup.mounts, IsEmpty());
  EXPECT_THAT(setup.device_nodes, IsEmpty());
  EXPECT_THAT(setup.cdi_names, ElementsAre("amd.com/gpu=card1"));
}

TEST_F(NodeDecisions, AfterRenumberingAStoredAnswerIsRefused) {
  const auto stored = SetupOf(Slice("p", 1024, 10, 30));
  EXPECT_EQ(Outcome(CheckStoredSetup(stored, {inventory.data()})), "ok");
  inventory[0].gpu.render_minor = 129;
  EXPECT_THAT(Outcome(CheckStoredSetup(stored, {inventory.data()})), HasSubstr("renumbered"));
}

Pod RandomPod(const std::string& name) {
  std::vector<Container> containers;
  for (const Role role : {Role::kInit, Role::kSidecar, Role::kInit, Role::kApp, Role::kApp}) {
    const bool is_optional = role != Role::kApp || !containers.empty();
    if (is_optional && *rc::gen::resize(100, rc::gen::inRange(0, 3)) != 0) continue;
    containers.push_back(Asking(fmt::format("c{}", containers.size()), *rc::gen::inRange(1, 3),
                                *rc::gen::inRange(1, 40000), *rc::gen::inRange(1, 40), role));
  }
  return MakePod(name, containers);
}

// Counts, CU by CU, the containers that can run at the same time.
void AssertMasksAreDisjoint(const AllocatedNode& node) {
  std::map<std::string, CuSet> others;
  for (const Pod& pod : node.pods) {
    std::map<std::string, CuSet> lasting;
    std::map<std::string, CuSet> all;
    for (const ContainerGrant& container : node.grants.at(pod.uid).containers) {
      if (container.role == Role::kInit && pod.init_done) continue;
      for (const DeviceGrant& card : container.cards) {
        RC_ASSERT(card.cus.any() && card.cus.count() % 8 == 0);
        RC_ASSERT((card.cus & (others[card.id] | lasting[card.id])).none());
        all[card.id] |= card.cus;
        if (container.role != Role::kInit) lasting[card.id] |= card.cus;
      }
    }
    for (const auto& [id, cus] : all) others[id] |= cus;
  }
}

TEST(AllocationProperty, WhateverOurPlacementBooksStartsAtOnceOnCusOfItsOwn) {
  EXPECT_TRUE(rc::check([] {
    AllocatedNode node;
    for (int step = 0; step < 30; ++step) {
      if (const int action = *rc::gen::resize(100, rc::gen::inRange(0, 4));
          action < 2 && !node.pods.empty()) {
        const auto pod =
            node.pods.begin() + *rc::gen::inRange<std::ptrdiff_t>(0, std::ssize(node.pods));
        pod->init_done = true;
        if (action == 0) continue;
        node.grants.erase(pod->uid);
        node.pods.erase(pod);
        continue;
      }
      Pod pod = RandomPod(std::to_string(step));
      const NodeDevices cards{.devices = RegisteredDevices(node.inventory)};
      UsageByDevice loads;
      for (const Pod& other : node.pods) loads += BookedUsage(other);
      const Placement placement =
          Place(ReadGpuRequests(pod).value(), cards, InDeviceOrder(cards, loads));
      if (!placement.fits()) continue;
      pod.annotations[names::kAllocated] = EncodeBooking(placement.allocations);
      RC_ASSERT(!node.Admit(pod).value().shares_cus);
      RC_ASSERT(node.Start(pod.name.name) == "ok");
      AssertMasksAreDisjoint(node);
    }
  }));
}

}  // namespace
}  // namespace amvgpu
