#include "api/names.h"
#include "api/reasons.h"
#include "cli/text/pages.h"
#include "console/views/cards.h"
#include "console/views/doctor.h"
#include "console/views/summaries.h"
#include "console/views/workloads.h"
#include "tests/unit/console/explaining.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu::console {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Not;

class HealingViews : public testing::Test {
 protected:
  HealingViews() {
    cluster_.nodes["n1"] = ReadNodeView(NodeOf("n1", 1));
    cluster_.nodes["n1"].allocatable[names::kGpu] = "10";
    status() = {.mode = "coordinator", .cards = {{.board = {Mi300x(0).address}}}};
  }

  ClusterView& cluster() { return cluster_; }
  NodeStatus& status() {
    std::optional<NodeStatus>& status = cluster_.nodes.at("n1").status;
    return status ? *status : status.emplace();
  }

  PodView& AddReplica(const std::string& name) {
    PodView& pod = cluster_.pods[{"team", name}];
    static_cast<Pod&>(pod) = MakePod(name, {Asking("main", 1)}, "gpu0,AMD,1024,8:;");
    pod.allocations = ReadAllocations(pod).value();
    pod.card_node = pod.annotations[names::kAssignedNode] = pod.node;
    pod.scheduler = "amvgpu";
    pod.phase = "Running";
    pod.has_controller = true;
    pod.owner.owner = {"Deployment", "d"};
    return pod;
  }

  PodView& AddStopped(const std::string& message = "") {
    PodView& pod = AddReplica("p");
    pod.containers[0].waiting_reason = "CreateContainerConfigError";
    pod.containers[0].waiting_message = message;
    pod.troubles = {{"main", "Error", "exit status 137"}};
    return pod;
  }

  void AddCoordinator(Delivery delivery) {
    PodView& pod = cluster_.pods[{"amvgpu-system", "c"}];
    pod.component = "coordinator";
    pod.is_critical = true;
    pod.settings = std::make_shared<Settings>(Settings{.delivery = delivery});
  }

  std::string Answer(const PodView& pod, std::vector<EventView> events = {}) const {
    return ToText(AnswerView(cluster_, {{"Pod", "team", "p"}, pod, {}, std::move(events)}));
  }

  std::string Diagnosis(DoctorInputs::DraClass dra_class = DoctorInputs::DraClass::kOurs) const {
    return ToText(
        DoctorView(Diagnose(cluster_, {.dra_class = dra_class, .trial_scheduler = "amvgpu"})));
  }

 private:
  ClusterView cluster_{.sees_nodes = true};
};

TEST_F(HealingViews, ExplainDatesOldWarningsAndAdvisesADrainForARunningPod) {
  const PodView& pod = AddReplica("p");
  cluster().now = 80'000;
  EXPECT_THAT(
      Answer(pod, {{.reason = "Old", .message = "a", .time = 5000, .is_warning = true},
                   {.reason = "New", .message = "b", .time = 75'000, .is_warning = true}}),
      AllOf(HasSubstr(R"("75s ago, Old: a")"), HasSubstr(R"("New: b")"), Not(HasSubstr("drain"))));
  status().cards[0].health = {.fault = "it has uncorrectable errors", .lasting = true};
  EXPECT_THAT(Answer(pod), HasSubstr("kubectl amvgpu drain n1 " + Mi300x(0).address));
}

TEST_F(HealingViews, AFaultShowsInTopAndHidesNoCordon) {
  AddReplica("p");
  EXPECT_THAT(TopPage(GpusView(cluster(), {}), {}), Not(HasSubstr("its card")));
  status().cards[0].health = {.fault = "it is too hot"};
  cluster().nodes.at("n1").offer.cordoned = {"gpu0"};
  const json::value view = GpusView(cluster(), {});
  EXPECT_THAT(TopPage(view, {}), HasSubstr("its card is unhealthy"));
  EXPECT_THAT(GpusPage(view, {}), HasSubstr("it is too hot; it is also cordoned"));
}

TEST_F(HealingViews, ExplainSaysWhetherAndWhenAStuckPodIsEvicted) {
  PodView& pod = AddStopped();
  status().cards[0].health = {.fault = "it is too hot"};
  EXPECT_THAT(Answer(pod), AllOf(HasSubstr("too hot"), HasSubstr("lasts for 5 minutes")));
  status().cards[0].health.lasting = true;
  EXPECT_THAT(Answer(pod), AllOf(HasSubstr(R"("state":"Stuck")"), HasSubstr("evicts it now")));
  status().mode = "hami";
  EXPECT_THAT(Answer(pod), HasSubstr("Delete it, so that its controller"));
  pod.has_controller = false;
  EXPECT_THAT(Answer(pod),
              AllOf(HasSubstr("not evicted"), HasSubstr("kubectl delete pod -n team p")));
}

TEST_F(HealingViews, AMemberLearnsOfTheFaultFromThePluginsRefusal) {
  const PodView pod = AddStopped("GPU 0000:01:00.0 is unhealthy: it is too hot");
  cluster() = {};
  EXPECT_THAT(Answer(pod), AllOf(HasSubstr("too hot"), HasSubstr("the coordinator evicts it")));
}

TEST_F(HealingViews, ExplainNamesAnEvictionAndAReboot) {
  PodView& pod = AddReplica("p");
  pod.deleting = true;
  EXPECT_THAT(Answer(pod, {{.reason = reasons::kEvictedForFault, .message = "too hot"}}),
              AllOf(HasSubstr(R"("state":"Evicted")"), HasSubstr("too hot")));
  pod.deleting = false;
  pod.phase = "Failed";
  pod.reason = "UnexpectedAdmissionError";
  pod.message = "Pod was rejected: Allocate failed due to no healthy devices present";
  EXPECT_THAT(Answer(pod), AllOf(HasSubstr("A reboot"), HasSubstr("delivery=dra")));
}

TEST_F(HealingViews, ExplainKnowsWhatKeepsAPodByClaimFromStarting) {
  PodView& pod = AddReplica("p");
  pod.containers[0].by_claim = true;
  pod.phase = "Pending";
  EXPECT_THAT(Answer(pod, {{.reason = "FailedPrepareDynamicResources",
                            .message = "not registered",
                            .is_warning = true}}),
              AllOf(HasSubstr("prepare its claims"), HasSubstr("not registered")));
  pod.containers[0].waiting_message = "unresolvable CDI devices amvgpu.io/slice=x";
  EXPECT_THAT(Answer(pod), HasSubstr("cannot find the CDI file"));

  pod.node.clear();
  pod.other_gates = {names::kClaimsGate};
  EXPECT_THAT(Answer(pod), HasSubstr("until the coordinator has read its claims"));
  const EventView missing{.reason = "GPUClaimMissing", .message = "no template t"};
  EXPECT_THAT(Answer(pod, {missing}),
              AllOf(HasSubstr("does not exist"), HasSubstr("no template t")));
  EXPECT_THAT(Answer(pod, {missing, {.reason = "GPUClaimUnsupported", .message = "adminAccess"}}),
              AllOf(HasSubstr("will not help"), HasSubstr("adminAccess")));
}

TEST_F(HealingViews, NoViewCallsAStuckPodRunning) {
  AddReplica("runs");
  AddStopped();
  const json::value workload = AsArray(At(WorkloadsView(cluster(), {}), {"workloads"})).at(0);
  EXPECT_EQ(AsString(At(workload, {"state"})), "Degraded");
  EXPECT_EQ(AsInteger(At(workload, {"running"})), 1);
  EXPECT_STREQ(ListCards(cluster()).at(0).holders.at(0).State(), "Stuck");
  const WorkloadTally tally = TallyWorkloads(cluster());
  EXPECT_EQ(std::pair(tally.running, tally.waiting), (std::pair<std::int64_t, std::int64_t>(1, 1)));
}

TEST_F(HealingViews, PodsThatShareAClaimBookItsCardOnce) {
  for (const char* name : {"a", "b"}) {
    PodView& pod = AddReplica(name);
    pod.containers[0].limits.clear();
    pod.claims = {{"gpu", "shared", ""}};
    SetClaimRequests(pod, {.requests = {{.claim = "gpu", .name = "r", .container = "main"}}});
    pod.allocations = ReadAllocations(pod).value();
  }
  const std::vector<DeviceView> cards = ListCards(cluster());
  EXPECT_THAT(cards.at(0).holders, testing::SizeIs(2));
  EXPECT_EQ(cards.at(0).booked.memory, MiB{1024});
}

TEST_F(HealingViews, DoctorNamesAStateFolderThatCannotBeWritten) {
  AddCoordinator(Delivery::kDevicePlugin);
  status().problem = {NodeProblem::Reason::kStateFolder, "Read-only file system"};
  EXPECT_THAT(Diagnosis(), AllOf(HasSubstr("Read-only file system"), HasSubstr("dp.stateDir"),
                                 Not(HasSubstr("load the amdgpu driver"))));
}

TEST_F(HealingViews, DoctorChecksNodesAndTheClassOnlyUnderDra) {
  using enum DoctorInputs::DraClass;
  status().no_claims = "the runtime has no CDI";
  AddCoordinator(Delivery::kDevicePlugin);
  EXPECT_THAT(Diagnosis(kMissing), Not(AnyOf(HasSubstr("CDI"), HasSubstr("DeviceClass"))));
  AddCoordinator(Delivery::kDra);
  EXPECT_THAT(Diagnosis(kOurs), AllOf(HasSubstr("has no CDI"), Not(HasSubstr("DeviceClass"))));
  EXPECT_THAT(Diagnosis(kMissing), HasSubstr("DeviceClass gpu.amd.com does not exist"));
  EXPECT_THAT(Diagnosis(kForeign), HasSubstr("AMD's DRA driver may hand out"));
}

TEST_F(HealingViews, DoctorNotesThePodsThatMustEndBeforeAnUninstall) {
  AddCoordinator(Delivery::kDevicePlugin);
  PodView& pod = AddReplica("p");
  EXPECT_THAT(Diagnosis(), Not(HasSubstr("uninstalled")));
  pod.containers[0].by_claim = true;
  EXPECT_THAT(Diagnosis(), HasSubstr("1 pod has GPUs through DRA"));
}

}  // namespace
}  // namespace amvgpu::console
