// The `admission` cases of tests/vectors/hami.json.
#include "api/booking.h"
#include "scheduler/decide/gating.h"
#include "scheduler/scheduler.h"
#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

struct Difference {
  const char* outcome;  // a part of ours
  const char* because;
};

constexpr const char* kQuotaWaits = "a ResourceQuota makes a pod wait; a refusal would lose it";

const std::map<std::string, Difference> kDifferences = {
    {"another scheduler is left alone",
     {"from 1 to 100", "every GPU pod is checked: no other scheduler books cards"}},
    {"bad cores without a count",
     {"from 1 to 100", "a size alone gets one card, so it is checked"}},
    {"privileged neighbour container",
     {"runs", "it has no slice to escape, and sees no more than any privileged pod does"}},
    {"memory with a unit", {"write 4096, not 4Gi", "it would be read as 4294967296 MiB"}},
    {"memory quota over", {"waits", kQuotaWaits}},
    {"quota multiplies by count", {"waits", kQuotaWaits}},
    {"quota 0 blocks", {"waits", kQuotaWaits}},
    {"omitted cores count 100", {"waits", kQuotaWaits}},
    {"whole card passes a memory quota", {"waits", "an omitted size is charged as the whole card"}},
    {"core quota adds CUs to percent", {"runs", "use and request are both in percent"}}};

// HAMi's refusals in our words, which add the fix.
const std::map<std::string, std::string> kRefusals = {
    {"amd.com/gpucores must be an integer percentage between 1 and 100",
     "amd.com/gpucores must be a whole number from 1 to 100"},
    {"pod has node assigned", "spec.nodeName skips the scheduler"}};

// "runs", "waits", "untouched", or the refusal.
std::string OutcomeOf(const json::value& vector) {
  Scheduler scheduler({});
  scheduler.StartLeading();
  EXPECT_EQ(Outcome(scheduler.UpdateNode(NodeWith("n1", {Mi300x(0), Mi300x(1)}))), "ok");
  scheduler.UpdateResourceQuota(QuotaOfVector(vector));
  for (const std::string& allocated : AsStrings(At(vector, {"running"}))) {
    const Cus booked = DecodeBooking(allocated).value()[0].shares[0].cus;
    scheduler.UpdatePod({MakePod(
        "running", {Asking("main", 1, 0, static_cast<int>((booked.count * 100 + 303) / 304))},
        allocated)});
  }
  ClusterPod pod{PodOfVector(At(vector, {"pod"}))};
  const StatusOr<PodMutation> admission = ReviewNewPod(scheduler.cache(), pod);
  if (!admission.ok()) return Outcome(admission);
  if (!admission->set_scheduler) return "untouched";
  pod.gated = true;
  scheduler.UpdatePod(pod);
  while (scheduler.HasWork()) scheduler.ScheduleOne();
  return scheduler.cache().FindPod(pod.uid)->state == PodState::kAssumed ? "runs" : "waits";
}

TEST(HamiVectors, PodsAreAdmittedAsByHamiExceptWhereListed) {
  size_t differing = 0;
  for (const json::value& vector : HamiVectors("admission")) {
    const std::string name = AsString(At(vector, {"name"}));
    const json::value& theirs = At(vector, {"expected"});
    std::string expected = At(theirs, {"setsSchedulerName"}).is_null() ? "untouched" : "runs";
    if (const auto difference = kDifferences.find(name); difference != kDifferences.end()) {
      ++differing;
      expected = difference->second.outcome;
    } else if (!IsTrue(At(theirs, {"allowed"}))) {
      expected = kRefusals.at(AsString(At(theirs, {"message"})));
    }
    EXPECT_THAT(OutcomeOf(vector), HasSubstr(expected)) << name;
  }
  EXPECT_EQ(differing, kDifferences.size());
}

}  // namespace
}  // namespace amvgpu
