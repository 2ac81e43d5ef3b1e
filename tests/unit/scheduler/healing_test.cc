#include "api/names.h"
#include "api/reasons.h"
#include "api/registration.h"
#include "scheduler/cache/balances.h"
#include "scheduler/scheduler.h"
#include "tests/unit/scheduler/scenario.h"
#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

using testing::UnorderedElementsAre;

ClusterNode ReportingNode(const NodeStatus& status, int cards = 2, const std::string& name = "n1") {
  std::vector<Gpu> gpus;
  gpus.reserve(cards);
  for (int i = 0; i < cards; ++i) gpus.push_back(Mi300x(i));
  ClusterNode node = NodeWith(name, gpus);
  node.annotations[names::kNodeStatus] = EncodeNodeStatus(status);
  return node;
}

NodeStatus WithSecondCard(const CardHealth& health,
                          Progress::Phase phase = Progress::Phase::kNone) {
  return {
      .mode = "coordinator",
      .cards = {{.board = {Mi300x(1).address}, .health = health, .progress = {.phase = phase}}}};
}

const CardHealth kLastingFault{.fault = "uncorrectable errors", .lasting = true};
const CardHealth kPassingFault{.fault = "it is too hot"};

// A Deployment's pod on the second card, whose container kubelet cannot start.
ClusterPod StoppedReplica(const std::string& name = "p", const std::string& message = "") {
  ClusterPod pod{MakePod(name, {Asking("main", 1)}, "gpu1,AMD,1024,8:;")};
  pod.annotations[names::kAssignedNode] = pod.node;
  pod.phase = "Running";
  pod.has_controller = true;
  pod.containers[0].waiting_reason = "CreateContainerConfigError";
  pod.containers[0].waiting_message = message;
  return pod;
}

ClusterPod Restarted(ClusterPod pod) {
  pod.containers[0].waiting_reason.clear();
  pod.containers[0].running = true;
  return pod;
}

ClusterPod PluginPod(bool is_ready, const std::string& name = "plugin") {
  ClusterPod pod{MakePod(name, {Asking("plugin", 0)})};
  pod.name.ns = "amvgpu-system";
  pod.all_labels = PackedLabels(json::object{{"app.kubernetes.io/name", "amvgpu"},
                                             {"app.kubernetes.io/component", "plugin"}});
  pod.belongs_to_node = true;
  pod.ready = pod.containers[0].running = is_ready;
  return pod;
}

ClusterPod Newcomer(const std::string& name = "new") {
  ClusterPod pod{MakePod(name, {Asking("main", 1, 1024, 10)})};
  pod.node.clear();
  pod.scheduler = "amvgpu";
  return pod;
}

class HealingTest : public testing::Test {
 protected:
  HealingTest() {
    scheduler_.SetTime(1000);
    scheduler_.StartLeading();
    Report(ReportingNode(WithSecondCard({})));
  }

  void Report(const ClusterNode& node) { ASSERT_EQ(Outcome(scheduler_.UpdateNode(node)), "ok"); }

  // The evictions, warnings and deletions of one tick, that many seconds later.
  std::vector<std::string> After(Time seconds) {
    scheduler_.SetTime(scheduler_.cache().now() + seconds * 1000);
    scheduler_.Tick();
    std::vector<std::string> done;
    while (const std::optional<Write> write = scheduler_.TakeWrite()) {
      if (const auto* const evict = std::get_if<Evict>(&write->what)) {
        EXPECT_TRUE(evict->is_for_fault && evict->overrides_budget);
        done.push_back((evict->owner ? "suspend for " : "evict ") + write->pod.name);
      }
      if (std::holds_alternative<Warn>(write->what)) done.push_back("warn " + write->pod.name);
      if (std::holds_alternative<DeleteRejected>(write->what))
        done.push_back("delete " + write->pod.name);
      scheduler_.FinishWrite(*write, std::optional<ClusterPod>());
    }
    EXPECT_EQ(Outcome(scheduler_.cache().CheckInvariants()), "ok");
    return done;
  }

  // "passes", or why n1 does not.
  std::string Filtered(const ClusterPod& pod) {
    const Scheduler::Filtered filtered = scheduler_.Filter(pod, {"n1"});
    EXPECT_EQ(Outcome(scheduler_.cache().CheckInvariants()), "ok");
    return filtered.passed.empty() ? filtered.reasons.at(0) : "passes";
  }

  Scheduler& scheduler() { return scheduler_; }

 private:
  Scheduler scheduler_{Settings()};
};

struct HealingCase {
  const char* name;
  ClusterNode node;
  ClusterPod pod;
  std::vector<std::string> at_once;
  std::vector<std::string> after_five_minutes;
};

void PrintTo(const HealingCase& it, std::ostream* out) { *out << it.name; }

template <typename Object, typename Change>
Object Edited(Object object, const Change& change) {
  change(object);
  return object;
}

std::vector<HealingCase> HealingCases() {
  const ClusterNode healthy = ReportingNode(WithSecondCard({}));
  const ClusterNode broken = ReportingNode(WithSecondCard(kLastingFault));
  const auto withdrawn = [](NodeProblem::Reason reason) {
    ClusterNode node = ReportingNode({.problem = {reason, "no GPU is offered"}});
    std::vector<Device> devices = ReadNodeDevices(node)->devices;
    for (Device& device : devices) device.healthy = false;
    node.annotations[names::kRegistration] = EncodeDevices(devices);
    return node;
  };
  const auto by_own_claim = [](ClusterPod& pod) {
    pod.containers[0].limits.clear();
    pod.containers[0].claims = {{"gpu", ""}};
    SetClaimRequests(pod, {.requests = {{.claim = "gpu", .name = "r", .container = "main"}}});
  };
  const std::vector<std::string> evicted = {"evict p"};
  const std::vector<std::string> warned = {"warn p"};
  return {
      {"ALastingFaultEvictsAtOnce", broken, StoppedReplica(), evicted},
      {"APodByClaimIsEvictedToo", broken, Edited(StoppedReplica(), by_own_claim), evicted},
      {"APassingFaultEvictsAfterFiveMinutes", ReportingNode(WithSecondCard(kPassingFault)),
       StoppedReplica(), warned, evicted},
      {"ACardThatIsGoneEvictsAfterFiveMinutes", ReportingNode({}, 1), StoppedReplica(), warned,
       evicted},
      {"RenumberedDevicesEvictAtOnce", healthy, StoppedReplica("p", "x [DevicesRenumbered]"),
       evicted},
      {"ALostGrantEvictsAtOnce", healthy, StoppedReplica("p", "x [GrantLost]"), evicted},
      {"ABarePodIsOnlyTold", broken,
       Edited(StoppedReplica(), [](ClusterPod& it) { it.has_controller = false; }), warned},
      {"AStaticPodIsOnlyTold", broken,
       Edited(StoppedReplica(), [](ClusterPod& it) { it.is_mirror = true; }), warned},
      {"APodThatBringsItsOwnBookingWouldOnlyComeBack", ReportingNode({}, 1),
       Edited(StoppedReplica(),
              [](ClusterPod& it) { it.annotations.erase(names::kAssignedNode); })},
      {"ARunningContainerIsLeftAlone", broken, Restarted(StoppedReplica())},
      {"AStoppedContainerWithoutAGpuDoesNotCount", broken,
       Edited(Restarted(StoppedReplica()),
              [](ClusterPod& it) {
                it.containers.push_back({.name = "log", .waiting_reason = "CrashLoopBackOff"});
              })},
      {"AFaultOfAnotherCardDoesNotCount", broken,
       Edited(StoppedReplica(),
              [](ClusterPod& it) { it.annotations[names::kAllocated] = "gpu0,AMD,1024,8:;"; })},
      {"ACrashOnAHealthyCardIsNoFault", healthy, StoppedReplica()},
      {"ACordonIsNoFault",
       Edited(healthy, [](ClusterNode& it) { it.annotations[names::kCordonedCards] = "gpu1"; }),
       StoppedReplica()},
      {"ANodeProblemIsNoFault", withdrawn(NodeProblem::Reason::kStateFolder), StoppedReplica()},
      {"ASwitchOfModeIsNoFault",
       ReportingNode(WithSecondCard(kPassingFault, Progress::Phase::kSwitching)), StoppedReplica()},
      {"ACardIsNotGoneDuringASwitch",
       ReportingNode(WithSecondCard({}, Progress::Phase::kSwitching), 1), StoppedReplica()},
      {"ANodeThatIsDownSaysNothing",
       Edited(broken, [](ClusterNode& it) { it.state = NodeState::kUnknown; }), StoppedReplica()}};
}

class HealingRules : public HealingTest, public testing::WithParamInterface<HealingCase> {};

TEST_P(HealingRules, Hold) {
  Report(GetParam().node);
  scheduler().UpdatePod(GetParam().pod);
  EXPECT_EQ(After(1), GetParam().at_once);
  if (scheduler().counters().healed.evicted > 0) scheduler().RemovePod("uid-p");
  EXPECT_THAT(After(298), IsEmpty());
  EXPECT_EQ(After(1), GetParam().after_five_minutes);
  EXPECT_EQ(scheduler().counters().preempted_pods, 0);
}

INSTANTIATE_TEST_SUITE_P(Healing, HealingRules, testing::ValuesIn(HealingCases()),
                         [](const auto& it) { return std::string(it.param.name); });

TEST_F(HealingTest, AFaultThatPassesStartsTheFiveMinutesAgain) {
  scheduler().UpdatePod(StoppedReplica());
  Report(ReportingNode(WithSecondCard(kPassingFault)));
  EXPECT_THAT(After(200), ElementsAre("warn p"));
  Report(ReportingNode(WithSecondCard({})));
  Report(ReportingNode(WithSecondCard(kPassingFault)));
  EXPECT_THAT(After(200), ElementsAre("warn p"));
  EXPECT_THAT(After(100), ElementsAre("evict p"));
}

TEST_F(HealingTest, AStandbyCountsTheFiveMinutesToo) {
  scheduler().StopLeading();
  Report(ReportingNode(WithSecondCard(kPassingFault)));
  scheduler().UpdatePod(StoppedReplica());
  scheduler().SetTime(scheduler().cache().now() + 299'000);
  scheduler().StartLeading();
  EXPECT_THAT(After(1), ElementsAre("evict p"));
}

TEST_F(HealingTest, APassingFaultIsNotJudgedWhileThePluginIsDown) {
  Report(ReportingNode(WithSecondCard(kPassingFault)));
  scheduler().UpdatePod(StoppedReplica());
  scheduler().UpdatePod(PluginPod(false));
  EXPECT_THAT(After(600), IsEmpty());
  scheduler().UpdatePod(PluginPod(true));
  EXPECT_THAT(After(1), ElementsAre("evict p"));
}

TEST_F(HealingTest, AGangIsSuspendedWholeAndDoesNotCountAsRunning) {
  scheduler().UpdateObject("Project", {{"metadata", {{"name", "team"}, {"uid", "project"}}}});
  json::value job = PodOf("team/j").Job(2);
  job.at("metadata").as_object()["uid"] = "job";
  scheduler().UpdateObject("Job", job);
  for (ClusterPod pod : {StoppedReplica("stuck"), Restarted(StoppedReplica("runs"))}) {
    pod.owner.owner = {"Job", "j"};
    scheduler().UpdatePod(pod);
  }
  const auto running = [&] {
    const Cache& cache = scheduler().SyncedCache();
    return CountWorkloads(cache)[cache.quotas().projects.at("team")].running;
  };
  EXPECT_EQ(running(), 1);
  Report(ReportingNode(WithSecondCard(kLastingFault)));
  EXPECT_EQ(running(), 0);
  EXPECT_THAT(After(1), UnorderedElementsAre("suspend for stuck", "suspend for runs"));
  EXPECT_EQ(scheduler().counters().healed.evicted, 2);
}

TEST_F(HealingTest, AGroupsBareMemberIsNotEvictedWithTheStuckOne) {
  Report(ReportingNode(WithSecondCard(kLastingFault)));
  ClusterPod bare = Restarted(StoppedReplica("bare"));
  bare.has_controller = false;
  for (ClusterPod pod : {StoppedReplica("stuck"), bare}) {
    pod.owner = {.options = {.gang = true}, .group = "g", .group_size = 2};
    scheduler().UpdatePod(pod);
  }
  EXPECT_THAT(scheduler().cache().gangs(), testing::SizeIs(1));
  EXPECT_THAT(After(1), ElementsAre("evict stuck"));
}

ClusterPod RejectedReplica(const std::string& name,
                           const char* reason = "UnexpectedAdmissionError") {
  ClusterPod pod = StoppedReplica(name);
  pod.phase = "Failed";
  pod.reason = reason;
  return pod;
}

TEST_F(HealingTest, OnlyRejectedGpuPodsOfControllersAreDeletedAfterAMinute) {
  for (const ClusterPod& pod :
       {RejectedReplica("refused"), RejectedReplica("full", "OutOfamd.com/gpu"),
        RejectedReplica("crashed", ""), RejectedReplica("gone"),
        Edited(RejectedReplica("bare"), [](ClusterPod& it) { it.has_controller = false; }),
        Edited(RejectedReplica("cpu"), [](ClusterPod& it) { it.containers[0].limits.clear(); })})
    scheduler().UpdatePod(pod);
  scheduler().RemovePod("uid-gone");
  EXPECT_THAT(After(59), IsEmpty());
  EXPECT_THAT(After(1), UnorderedElementsAre("delete refused", "delete full"));
  EXPECT_THAT(After(600), IsEmpty());
  EXPECT_EQ(scheduler().counters().healed.deleted, 2);
}

TEST_F(HealingTest, RejectedPodsAreDeletedFiveATick) {
  for (int i = 0; i < 7; ++i) scheduler().UpdatePod(RejectedReplica(std::to_string(i)));
  EXPECT_THAT(After(60), testing::SizeIs(5));
  EXPECT_THAT(After(1), testing::SizeIs(2));
}

TEST_F(HealingTest, ANodeTakesPodsOnlyWhileOneOfItsPluginsIsReadyAndRuns) {
  scheduler().UpdatePod(PluginPod(false));
  EXPECT_THAT(Filtered(Newcomer()), HasSubstr("plugin that was not ready"));
  scheduler().UpdatePod(Edited(PluginPod(false), [](ClusterPod& it) { it.ready = true; }));
  EXPECT_THAT(Filtered(Newcomer()), HasSubstr("plugin that was not ready"));
  scheduler().UpdatePod(PluginPod(true, "second"));
  EXPECT_EQ(Filtered(Newcomer()), "passes");
}

TEST_F(HealingTest, OtherPodsAreNotTakenForThePlugin) {
  scheduler().UpdatePod(Edited(PluginPod(false), [](ClusterPod& it) { it.name.ns = "team"; }));
  scheduler().UpdatePod(
      Edited(PluginPod(false, "other"), [](ClusterPod& it) { it.all_labels = {}; }));
  EXPECT_EQ(Filtered(Newcomer()), "passes");
}

TEST_F(HealingTest, ANodeTakesNoPodBetweenAPluginAndItsSuccessor) {
  scheduler().UpdatePod(PluginPod(true));
  scheduler().RemovePod("uid-plugin");
  EXPECT_THAT(Filtered(Newcomer()), HasSubstr("plugin that was not ready"));
  After(30);
  EXPECT_EQ(Filtered(Newcomer()), "passes");
}

TEST_F(HealingTest, AReservationOutlastsAShortRestartButIsNotBoundMeanwhile) {
  scheduler().UpdatePod(PluginPod(true));
  ASSERT_EQ(Filtered(Newcomer()), "passes");
  scheduler().UpdatePod(PluginPod(false));
  Report(Edited(ReportingNode({}), [](ClusterNode& it) { it.allocatable.clear(); }));
  EXPECT_THAT(Outcome(scheduler().Reserve("uid-new", "n1")), HasSubstr("not ready"));
  scheduler().UpdatePod(PluginPod(true));
  EXPECT_THAT(Outcome(scheduler().Reserve("uid-new", "n1")), HasSubstr("Insufficient"));
  EXPECT_EQ(scheduler().cache().FindPod("uid-new")->state, PodState::kAssumed);
  Report(ReportingNode({}));
  EXPECT_EQ(Outcome(scheduler().Reserve("uid-new", "n1")), "ok");
}

TEST_F(HealingTest, AReservationIsGivenUpIfThePluginStaysDown) {
  scheduler().UpdatePod(PluginPod(true));
  ASSERT_EQ(Filtered(Newcomer()), "passes");
  scheduler().UpdatePod(PluginPod(false));
  After(30);
  EXPECT_THAT(Filtered(Newcomer()), HasSubstr("not ready"));
  EXPECT_EQ(scheduler().cache().FindPod("uid-new")->state, PodState::kPending);
}

TEST_F(HealingTest, NothingIsBoundWhileAnOldPluginStops) {
  scheduler().UpdatePod(PluginPod(true));
  scheduler().UpdatePod(Edited(PluginPod(true, "old"), [](ClusterPod& it) { it.deleting = true; }));
  ASSERT_EQ(Filtered(Newcomer()), "passes");
  EXPECT_THAT(Outcome(scheduler().Reserve("uid-new", "n1")), HasSubstr("being replaced"));
  scheduler().RemovePod("uid-old");
  EXPECT_EQ(Outcome(scheduler().Reserve("uid-new", "n1")), "ok");
}

TEST_F(HealingTest, APodByClaimNeedsANodeThatServesClaimsAndNoSlot) {
  const ClusterPod pod = Edited(Newcomer(), [](ClusterPod& it) {
    it.containers[0].by_claim = true;
    it.containers[0].claims = {{ClaimNameFor(0)}};
  });
  EXPECT_EQ(Filtered(pod), "node(s) cannot deliver GPUs through DRA");
  Report(Edited(ReportingNode({.serves_claims = true}),
                [](ClusterNode& it) { it.allocatable.clear(); }));
  EXPECT_EQ(Filtered(pod), "passes");
  EXPECT_EQ(scheduler().cache().FindNode("n1")->requested.slots, 0);
  EXPECT_EQ(Filtered(Newcomer("plain")), "Insufficient amd.com/gpu");
}

}  // namespace
}  // namespace amvgpu
