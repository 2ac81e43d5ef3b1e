#include <random>

#include "api/names.h"
#include "api/reservation.h"
#include "scheduler/cache/balances.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/decide/gating.h"
#include "scheduler/fit/node_choice.h"
#include "scheduler/scheduler.h"
#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

TEST(Gangs, APodThatIsStuckOnALostNodeDoesNotKeepItsOwnerSuspended) {
  Scheduler scheduler({});
  scheduler.SetTime(1000);
  scheduler.UpdateObject("Project",
                         ParseJson(R"({"metadata": {"name": "team", "uid": "p"}})").value());
  scheduler.UpdateObject("Job",
                         ParseJson(R"({"metadata": {"name": "j", "namespace": "team", "uid": "j",
      "annotations": {"amvgpu.io/suspended-for": "x"}}, "spec": {"suspend": true}})")
                             .value());
  ClusterPod pod{MakePod("member", {Asking("main", 1)}, "gpu0,AMD,1,8:;")};
  pod.owner.owner = {"Job", "j"};
  pod.deleting = true;
  pod.gone_by = scheduler.cache().now();
  scheduler.UpdatePod(pod);
  scheduler.StartLeading();
  scheduler.Tick();
  EXPECT_THAT(OwnersToResume(scheduler.cache()), IsEmpty());
  scheduler.SetTime(scheduler.cache().now() + 61'000);
  scheduler.Tick();
  EXPECT_THAT(OwnersToResume(scheduler.cache()), testing::SizeIs(1));
}

void StartJob(Scheduler& scheduler, int parallelism) {
  scheduler.UpdateObject("Project", {{"metadata", {{"name", "team"}, {"uid", "project"}}}});
  scheduler.UpdateObject("Job",
                         {{"metadata", {{"name", "j"}, {"namespace", "team"}, {"uid", "job"}}},
                          {"spec", json::object{{"parallelism", parallelism}}}});
  scheduler.StartLeading();
}

void ObserveMember(Scheduler& scheduler, const std::string& name) {
  ClusterPod pod{MakePod(name, {Asking("main", 1)}, "gpu0,AMD,1,8:;")};
  pod.owner.owner = {"Job", "j"};
  scheduler.UpdatePod(pod);
}

TEST(Gangs, RoomThatIsKeptForAReplacementIsFreeOnceItsJobOrProjectHasGone) {
  for (const char* removed : {"job", "project"}) {
    Scheduler scheduler({});
    scheduler.SetTime(1000);
    StartJob(scheduler, 2);
    ObserveMember(scheduler, "ended");
    ObserveMember(scheduler, "running");
    scheduler.RemovePod("uid-ended");
    scheduler.Tick();
    EXPECT_EQ(scheduler.cache().pods().size(), 2);
    scheduler.RemoveObject(removed);
    scheduler.Tick();
    EXPECT_EQ(scheduler.cache().pods().size(), 1) << removed;
  }
}

TEST(Gangs, APodThatIsSeenToEndTwiceLeavesOneVacancy) {
  Scheduler scheduler({});
  scheduler.SetTime(1000);
  StartJob(scheduler, 3);
  ObserveMember(scheduler, "running");
  for (int i = 0; i < 2; ++i) {
    ObserveMember(scheduler, "ended");
    scheduler.RemovePod("uid-ended");
  }
  EXPECT_EQ(scheduler.cache().FindPod("uid-running")->workload->pods.size(), 2);
}

TEST(Cache, APodThatTheWatchNeverBringsIsReadBackUntilItHasGone) {
  Scheduler scheduler({});
  scheduler.SetTime(1000);
  scheduler.StartLeading();
  ClusterPod pod{MakePod("unseen", {Asking("main", 1)})};
  pod.node.clear();
  pod.scheduler = "amvgpu";
  scheduler.Filter(pod, {});
  pod.node = "n1";
  scheduler.SetTime(scheduler.cache().now() + 2 * kBindTimeout);
  scheduler.FinishWrite(scheduler.TakeWrite().value(), std::optional(pod));
  EXPECT_FALSE(scheduler.TakeWrite());
  scheduler.SetTime(scheduler.cache().now() + 30'000);
  scheduler.FinishWrite(scheduler.TakeWrite().value(), Error(StatusCode::kNotFound, "gone"));
  EXPECT_THAT(scheduler.cache().pods(), IsEmpty());
}

TEST(Reservation, VersionOneOpens) {
  const std::string text =
      R"({"version":1,"node":"n1","allocated":"a,AMD,1,8:;","victims":["u1"],"queue":"q","flavors":["f"],"spared":["n2"]})";
  const Reservation reservation = DecodeReservation(text).value();
  EXPECT_EQ(reservation.allocated, "a,AMD,1,8:;");
  EXPECT_EQ(EncodeReservation(reservation), text);
  EXPECT_THAT(Outcome(DecodeReservation(R"({"version":2})")), HasSubstr("version"));
}

TEST(Cache, NoEditOfARunningPodFreesItsCard) {
  Scheduler scheduler({});
  ASSERT_EQ(Outcome(scheduler.UpdateNode(NodeWith("n1", {Mi300x(0)}))), "ok");
  ClusterPod pod{MakePod("holder", {Asking("main", 1)}, "gpu0,AMD,196592,304:;")};
  scheduler.UpdatePod(pod);
  pod.annotations = {{names::kAllocated, "junk"}, {names::kScoringWeights, "junk"}};
  pod.requests = {{"cpu", 1}};
  scheduler.UpdatePod(pod);
  scheduler.RemoveNode("n1");
  scheduler.Sweep();
  ASSERT_EQ(Outcome(scheduler.UpdateNode(NodeWith("n1", {Mi300x(1), Mi300x(0)}))), "ok");
  const NodeInfo& node_info = *scheduler.cache().FindNode("n1");
  EXPECT_EQ(node_info.requested.devices,
            InDeviceOrder(node_info.offer, {{"gpu0", {1, MiB{196592}, Cus{304}}}}));
}

TEST(Cache, ABookingOfZeroMiBTakesTheWholeDevice) {
  Scheduler scheduler({});
  ASSERT_EQ(Outcome(scheduler.UpdateNode(NodeWith("n1", {Mi300x(0)}))), "ok");
  scheduler.UpdatePod({MakePod("holder", {Asking("main", 1, 0, 25)}, "gpu0,AMD,0,76:;")});
  EXPECT_EQ(scheduler.cache().FindNode("n1")->requested.devices[0].memory, MiB{196592});
  EXPECT_EQ(scheduler.cache().UseOf("team").memory, MiB{196592});
}

TEST(Cache, AnInitContainerCostsItsProjectNothingOnceItHasEnded) {
  Scheduler scheduler({});
  ASSERT_EQ(Outcome(scheduler.UpdateNode(NodeWith("n1", {Mi300x(0)}))), "ok");
  StartJob(scheduler, 1);
  ClusterPod pod{MakePod("p", {Asking("init", 1, 0, 0, Role::kInit), Asking("main", 1, 49148, 25)},
                         "gpu0,AMD,196592,304:;gpu0,AMD,49148,76:;")};
  const auto used = [&] {
    scheduler.UpdatePod(pod);
    const Cache& cache = scheduler.SyncedCache();
    return FormatCards(
        BalancesOf(*cache.quotas().projects.at("team"), cache.quota_usage())["gpus"].used);
  };
  EXPECT_EQ(used(), "1");
  pod.init_done = true;
  EXPECT_EQ(used(), "0.25");
}

TEST(Cache, ItsCheckFindsAStateThatDisagreesWithItsIndexes) {
  Cache cache({});
  const ClusterPod object{MakePod("p", {Asking("main", 1)})};
  const PodInfo& pod = cache.AddPod(object);
  cache.SetRequirements(pod, cache.RequirementsOf(object), /*init_done=*/false);
  cache.Join(pod, {});
  cache.Place(pod, cache.NodeNamed("n1"), {}, PodState::kBound);
  EXPECT_EQ(Outcome(cache.CheckInvariants()), "ok");
  const_cast<NodeInfo*>(pod.node)->requested.slots += 1;
  EXPECT_EQ(Outcome(cache.CheckInvariants()), "node n1: not requested as its pods sum up");
  EXPECT_DEATH(cache.Move(pod, PodState::kPending), "MayMove");
}

TEST(NodeChoice, PassingOverGroupsFindsTheNodeThatAScanOfAllFinds) {
  std::mt19937 random(1);
  const auto below = [&](size_t bound) { return static_cast<int>(random() % bound); };
  Scheduler scheduler({});
  constexpr size_t kNodes = 3 * NodeGroup::kSize + 5;
  for (size_t i = 0; i < kNodes; ++i) {
    const std::string name = fmt::format("n{}-{}", below(1000), i);
    ASSERT_EQ(Outcome(scheduler.UpdateNode(NodeWith(name, {Mi300x(0), Mi300x(1)}))), "ok");
  }
  const Cache& cache = scheduler.cache();
  for (int round = 0; round < 500; ++round) {
    const int percent = 20 * below(5);
    ClusterPod asking{MakePod("asking", {Asking("main", 1 + below(2), 1960 * percent, percent)})};
    PodRequirements requirements = *Cache({}).RequirementsOf(asking);
    requirements.gpus.preferences.spread_over_nodes = below(2) == 0;
    const Search search{.requirements = requirements, .packing = static_cast<Packing>(below(3))};
    Simulation simulation(cache);
    for (const auto& [uid, pod] : cache.pods()) {
      if (below(40) == 0) simulation.Remove(*pod->workload);
    }
    NodeChoice scan(simulation, search);
    for (const auto& node : cache.nodes()) {
      if (!WhyNoFit(search, *node, simulation)) scan.Offer(*node);
    }
    ASSERT_TRUE(round > 0 || scan.best() != nullptr);
    ASSERT_EQ(BestNode(simulation, search), scan.best()) << "in round " << round;

    ClusterPod more{MakePod(fmt::format("p{}", round), {Asking("main", 1, 49148, 25)},
                            fmt::format("gpu{},AMD,49148,76:;", below(2)))};
    more.node = cache.nodes()[below(kNodes)]->name;
    scheduler.UpdatePod(more);
  }
}

TEST(Mutation, SizesOfInitContainersAreMovedOnlyForAnOldKubeletAndReadBack) {
  for (const bool is_old : {false, true}) {
    Scheduler scheduler({.default_cores = Percent{10}});
    ClusterNode node = NodeWith("n1", {Mi300x(0)});
    node.refuses_init_sizes = is_old;
    ASSERT_EQ(Outcome(scheduler.UpdateNode(node)), "ok");
    ClusterPod pod{
        MakePod("p", {Asking("init", 1, 512, 0, Role::kInit), Asking("main", 1, 1024, 5)})};
    pod.node.clear();
    const PodMutation mutation = ReviewNewPod(scheduler.cache(), pod).value();
    EXPECT_EQ(mutation.drop_limits.size(), is_old ? 1 : 0);
    EXPECT_EQ(mutation.add_limits.size(), is_old ? 0 : 1);
    if (!is_old) continue;
    json::value stored = ParseJson(R"({"metadata": {}, "spec": {"initContainers":
        [{"name": "init", "resources": {"limits": {"amd.com/gpu": "1"}}}]}})")
                             .value();
    stored.at("metadata").as_object()["annotations"] =
        json::object{{names::kInitSizes, mutation.add_annotations.at(names::kInitSizes)}};
    EXPECT_EQ(ReadPod(stored).containers[0].limits, pod.containers[0].limits);
  }
}

}  // namespace
}  // namespace amvgpu
