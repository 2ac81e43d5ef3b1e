#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {
namespace {

Objects Kueue(int quota) {
  return QueueOf("q", {{"f", quota}}) +
         Objects{NodeOf("n1", 4), ObjectOf("ResourceFlavor", "f", "{}")};
}

json::value Suspended() {
  return PodOf("q/j").Label("kueue.x-k8s.io/queue-name", "default").Job(1, {{"suspend", true}});
}

json::value OwnedBy(json::value object, const char* kind) {
  object.at("metadata").as_object()["ownerReferences"] =
      json::array{json::object{{"kind", kind}, {"name", "k"}, {"controller", true}}};
  return object;
}

AMVGPU_SCENARIOS(
    JobRules,
    {"ASweepInAProjectStartsOneByOne",
     {{NodeOf("n1", 1), ProjectOf("a", "1"), PodOf("a/j").Job(2, {{"completions", 9}})}},
     {{"j-1", "WaitingForQuota"}}},
    {"AJobWithoutAProjectIsNoGang",
     {{NodeOf("n1", 1), ProjectOf("a", "0"), PodOf("x/j").Job(2)}},
     {{"j-1", "WaitingForQuota"}}},
    {"ASweepUnderAClusterQueueIsOne",
     {Kueue(1) + Objects{PodOf("q/j").Job(2, {{"completions", 9}})}},
     {{"j-0", "ExceedsMaxQuota"}, {"j-1", "ExceedsMaxQuota"}}},
    {"TheAnnotationSplitsAGang",
     {{NodeOf("n1", 1), ProjectOf("a", "1"),
       PodOf("a/j").Annotation("amvgpu.io/gang", "false").Job(2)}},
     {{"j-1", "WaitingForQuota"}}},
    {"AndMakesOneWithoutAnyQuota",
     {{NodeOf("n1", 2), PodOf("x/first")},
      {PodOf("x/j").Annotation("amvgpu.io/gang", "true").Job(2)}},
     {{"j-0", "WaitingForCard"}, {"j-1", "WaitingForCard"}}},
    {"AGangThatCanNeverFitIsToldSo",
     {{NodeOf("n1", 1), ProjectOf("a", "1"), PodOf("a/j").Job(2)}},
     {{"j-0", "NoCardFits"}, {"j-1", "NoCardFits"}}},
    {"PartialAdmissionStartsWhatFits",
     {Kueue(3) +
      Objects{PodOf("q/j").Annotation("kueue.x-k8s.io/job-min-parallelism", "2").Job(4)}},
     {{"j-3", "WaitingForQuota"}}},
    {"ButNoFewerThanTheMinimum",
     {Kueue(1) +
      Objects{PodOf("q/j").Annotation("kueue.x-k8s.io/job-min-parallelism", "2").Job(3)}},
     {{"j-0", "ExceedsMaxQuota"}, {"j-1", "ExceedsMaxQuota"}, {"j-2", "ExceedsMaxQuota"}}},
    {"ATimeLimitStopsAJobForGood",
     {Kueue(1) + Objects{PodOf("q/j")
                             .Label("kueue.x-k8s.io/max-exec-time-seconds", "60")
                             .Created("00:00:00")
                             .Job(1)},
      {PodOf("q/next").Created("00:02:00")}},
     {{"j-0", "evicted, it is stopped for good"}}},
    {"AQueueLabelCountsOnAnOwnerOfAnyKind",
     {Kueue(1) + Objects{Marked(ObjectOf("KaiwoJob", "q/k", "{}"), "labels",
                                "kueue.x-k8s.io/queue-name", "missing"),
                         OwnedBy(PodOf("q/p"), "KaiwoJob")}},
     {{"p", "Misconfigured"}}},
    {"ASuspendedJobWithAnOwnerIsResumed",
     {Kueue(1) + Objects{ObjectOf("CronJob", "q/k", "{}"), OwnedBy(Suspended(), "CronJob")}},
     {{"j-0", "on n1"}}},
    {"UnlessThatOwnerIsSuspended",
     {Kueue(1) + Objects{ObjectOf("CronJob", "q/k", R"({"suspend": true})"),
                         OwnedBy(Suspended(), "CronJob"), PodOf("q/p")}},
     {}});

}  // namespace
}  // namespace amvgpu
