#include "console/views/explain.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/text.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu::console {
namespace {

// As a member sees it, for whom no remedy is searched.
std::string Explained(const ExplainInputs& inputs) {
  return ToText(ExplainView({}, inputs).value());
}

ExplainInputs WaitingPod(const char* reason, const char* message = "") {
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
  EXPECT_THAT(Explained(WaitingPod(reasons::kWaitingForVolume)),
              HasSubstr("kubectl describe pvc -n team"));
  EXPECT_THAT(Explained(WaitingPod(reasons::kRoomIsReserved)),
              HasSubstr("coordinator.reserveAfterSeconds"));
  EXPECT_THAT(Explained(WaitingPod(reasons::kNoMatchingFlavor)), HasSubstr("node selector"));
  EXPECT_THAT(Explained(WaitingPod(reasons::kNoMatchingFlavor, "add it to coveredResources")),
              testing::Not(HasSubstr("selector")));
}

TEST(ExplainView, AMemberIsNotToldToWaitInVain) {
  EXPECT_THAT(Explained(WaitingPod(reasons::kNoCardFits)), HasSubstr("will not help"));
}

TEST(ExplainView, AGangThatCanNeverFitIsShownTheSizeThatWould) {
  ExplainInputs inputs = WaitingPod(reasons::kNoCardFits, "Only 2 would fit.");
  inputs.pod->owner.group_size = 3;
  EXPECT_THAT(Explained(inputs),
              testing::AllOf(HasSubstr("would not all fit"), HasSubstr("Only 2 would fit.")));
}

TEST(ExplainView, RefusedMembersOfAGroupPointToTheResourceQuota) {
  ExplainInputs inputs = WaitingPod(reasons::kWaitingForGroup);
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
  ExplainInputs gated = WaitingPod("");
  gated.pod->other_gates = {"example.com/other", "kueue.x-k8s.io/admission"};
  for (ExplainInputs inputs : {gated, SuspendedJob()}) {
    inputs.kueue_workload = EvictedWorkload();
    EXPECT_THAT(Explained(inputs),
                testing::AllOf(HasSubstr("QuotaReserved=False (Pending): 2 more needed"),
                               HasSubstr("Evicted=True (Preempted): for team b"),
                               HasSubstr("kubectl describe workload -n team job-j-1")));
  }
}

}  // namespace
}  // namespace amvgpu::console
