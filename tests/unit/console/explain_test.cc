#include "api/names.h"
#include "api/reasons.h"
#include "base/text.h"
#include "console/views/save_areas.h"
#include "tests/unit/console/explaining.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu::console {
namespace {

// As a member sees it, for whom no remedy is searched.
std::string Explained(const ExplainInputs& inputs) { return ToText(AnswerView({}, inputs)); }

ExplainInputs Waiting(const char* reason, const char* message = "") {
  ExplainInputs inputs{{"Pod", "team", "p"}, PodView()};
  inputs.pod->name = {"team", "p"};
  inputs.pod->gated = true;
  inputs.pod->condition = {reason, message};
  return inputs;
}

ExplainInputs SuspendedJob(const json::object& labels = {}) {
  ExplainInputs inputs{{"Job", "team", "j"}};
  json::value& job = inputs.owners["Job"] = ObjectOf("Job", "team/j", R"({"suspend": true})");
  job.at("metadata").as_object()["labels"] = labels;
  return inputs;
}

json::value EvictedWorkload() {
  return ParseJson(R"({"metadata": {"name": "job-j-1"}, "status": {"conditions": [
      {"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": "2 more needed"},
      {"type": "Evicted", "status": "True", "reason": "Preempted", "message": "for team b"}]}})")
      .value();
}

TEST(ExplainView, EachRuleHasItsOwnAnswer) {
  EXPECT_THAT(Explained(Waiting(reasons::kWaitingForVolume)),
              HasSubstr("kubectl describe pvc -n team"));
  EXPECT_THAT(Explained(Waiting(reasons::kRoomIsReserved)),
              HasSubstr("coordinator.reserveAfterSeconds"));
  EXPECT_THAT(Explained(Waiting(reasons::kNoMatchingFlavor)), HasSubstr("node selector"));
  EXPECT_THAT(Explained(Waiting(reasons::kNoMatchingFlavor, "add it to coveredResources")),
              testing::Not(HasSubstr("selector")));
}

TEST(ExplainView, AMemberIsNotToldToWaitInVain) {
  EXPECT_THAT(Explained(Waiting(reasons::kNoCardFits)), HasSubstr("will not help"));
}

TEST(ExplainView, AGangThatCanNeverFitIsShownTheSizeThatWould) {
  ExplainInputs inputs = Waiting(reasons::kNoCardFits, "Only 2 would fit.");
  inputs.pod->owner.group_size = 3;
  EXPECT_THAT(Explained(inputs),
              testing::AllOf(HasSubstr("would not all fit"), HasSubstr("Only 2 would fit.")));
}

TEST(ExplainView, RefusedMembersOfAGroupPointToTheResourceQuota) {
  ExplainInputs inputs = Waiting(reasons::kWaitingForGroup);
  EXPECT_THAT(Explained(inputs), testing::Not(HasSubstr("ResourceQuota")));
  inputs.failed_creations = {{.subject = {"Job", "team", "j"}, .message = "exceeded quota"}};
  EXPECT_THAT(Explained(inputs),
              testing::AllOf(HasSubstr("ResourceQuota"), HasSubstr("exceeded quota")));
}

TEST(ExplainView, TheTimeLimitExplainsASuspendedOwnerAndAPodThatIsGone) {
  for (ExplainInputs inputs : {SuspendedJob(), ExplainInputs{{"Pod", "team", "p"}}}) {
    inputs.events = {{.reason = "TimeLimitExceeded", .message = "after 60 s"}};
    EXPECT_THAT(Explained(inputs), HasSubstr("max-exec-time-seconds"));
    inputs.events.push_back({.reason = "Preempted", .message = "for team b"});
    EXPECT_THAT(Explained(inputs), HasSubstr("pre-empted"));
  }
}

TEST(ExplainView, OnlyAJobWithoutAQueueIsToBeResumed) {
  EXPECT_THAT(Explained(SuspendedJob()), HasSubstr("Resume it"));
  ExplainInputs queued = SuspendedJob({{names::kQueueName, "q"}});
  EXPECT_THAT(ToLower(Explained(queued)), testing::Not(HasSubstr("resum")));
  queued.kueue_workload = EvictedWorkload();
  EXPECT_THAT(ToLower(Explained(queued)), testing::Not(HasSubstr("resum")));
}

TEST(ExplainView, KueuesConditionsAreQuoted) {
  ExplainInputs gated = Waiting("");
  gated.pod->other_gates = {"example.com/other", "kueue.x-k8s.io/admission"};
  for (ExplainInputs inputs : {gated, SuspendedJob()}) {
    inputs.kueue_workload = EvictedWorkload();
    EXPECT_THAT(Explained(inputs),
                testing::AllOf(HasSubstr("QuotaReserved=False (Pending): 2 more needed"),
                               HasSubstr("Evicted=True (Preempted): for team b"),
                               HasSubstr("kubectl describe workload -n team job-j-1")));
  }
}

TEST(SaveAreaOn, FollowsTheKernelsFormula) {
  const auto mib = [](int gfx, int cus) {
    return SaveAreaOn({.cus = Cus{cus}, .facts = {.gfx_version = gfx}}).value_or(MiB{-1}).count;
  };
  // What ROCr registers for a queue on an MI300X, an MI210 and an RX 7900 XTX.
  EXPECT_EQ(mib(90402, 304), 177);
  EXPECT_EQ(mib(90010, 104), 61);
  EXPECT_EQ(mib(110000, 96), 44);
  EXPECT_EQ(mib(90402, 38), 22);
  EXPECT_EQ(mib(90500, 256), 173);
  EXPECT_EQ(mib(100300, 80), 27);
  EXPECT_EQ(mib(120500, 256), 225);
  EXPECT_EQ(mib(0, 304), -1);
  EXPECT_EQ(mib(130000, 64), -1);
}

// A pod whose container "main" has a GPU on n1, and whose "side" has none.
class SaveAreaKillTest : public testing::Test {
 protected:
  static constexpr const char* kKilled =
      R"({"terminated": {"reason": "OOMKilled", "exitCode": 137}})";

  SaveAreaKillTest() {
    cluster_.nodes["n1"].offer.devices = {{.id = "gpu0",
                                           .memory = MiB{196592},
                                           .cus = Cus{304},
                                           .type = "AMD Instinct MI300X",
                                           .facts = {.gfx_version = 90402}}};
  }

  std::string Explain(const char* phase, const char* container, const char* state,
                      const char* last_state = "{}") const {
    json::value pod = ObjectOf("Pod", "team/p", R"({"nodeName": "n1", "containers": [
        {"name": "side"}, {"name": "main", "resources": {"limits": {"amd.com/gpu": "1"}}}]})");
    pod.at("metadata").as_object()["annotations"] =
        json::object{{names::kAllocated, ";gpu0,AMD," + share_ + ":;"}};
    const json::object status = {{"name", container},
                                 {"state", ParseJson(state).value()},
                                 {"lastState", ParseJson(last_state).value()}};
    pod.as_object()["status"] =
        json::object{{"phase", phase}, {"containerStatuses", json::array({status})}};
    return ToText(AnswerView(cluster_, {{"Pod", "team", "p"}, ReadPodView(pod)}));
  }

  ClusterView cluster_{.sees_nodes = true};
  std::string share_ = "1024,72";
};

TEST_F(SaveAreaKillTest, AKillNowOrEarlierGetsTheSizeAndBothFixes) {
  for (const std::string& answer :
       {Explain("Failed", "main", kKilled),
        Explain("Running", "main", R"({"running": {}})", kKilled),
        Explain("Running", "main", R"({"waiting": {"reason": "CrashLoopBackOff"}})", kKilled)}) {
    EXPECT_THAT(answer,
                testing::AllOf(HasSubstr("On AMD Instinct MI300X, a save area takes 177 MiB"),
                               HasSubstr("Raise the container's limits.memory"),
                               HasSubstr("dp.queueSaveAreas=vram")));
  }
}

TEST_F(SaveAreaKillTest, AUserWhoSeesNoNodesGetsARoughSize) {
  cluster_ = {};
  EXPECT_THAT(Explain("Failed", "main", kKilled), HasSubstr("0.6 MiB for each CU"));
}

TEST_F(SaveAreaKillTest, OtherKillsAreNotBlamedOnSaveAreas) {
  const auto is_silent = testing::Not(HasSubstr("save area"));
  EXPECT_THAT(Explain("Failed", "side", kKilled), is_silent);
  EXPECT_THAT(Explain("Failed", "main", R"({"terminated": {"exitCode": 1}})", kKilled), is_silent);
  share_ = "196592,304";
  EXPECT_THAT(Explain("Failed", "main", kKilled), is_silent);

  share_ = "1024,72";
  PodView& plugin = cluster_.pods[{"amvgpu-system", "plugin"}];
  plugin.component = "plugin";
  plugin.is_critical = true;
  plugin.arguments = {"plugin", "--queue-save-areas=vram"};
  plugin.node = "n2";
  EXPECT_THAT(Explain("Failed", "main", kKilled), HasSubstr("save area"));
  plugin.node = "n1";
  EXPECT_THAT(Explain("Failed", "main", kKilled), is_silent);
}

}  // namespace
}  // namespace amvgpu::console
