#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {
namespace {

AMVGPU_SCENARIOS(
    Priorities,
    {"AHigherPriorityEvictsALowerOne",
     {{NodeOf("n1", 1), PodOf("x/low")}, {PodOf("x/high").Priority(1)}},
     {{"low", "evicted, WaitingForCard"}}},
    {"AnEqualPriorityWaits",
     {{NodeOf("n1", 1), PodOf("x/old")}, {PodOf("x/new")}},
     {{"new", "WaitingForCard"}}},
    {"FreeRoomIsTakenBeforeAnyoneIsEvicted",
     {{NodeOf("n1", 2), PodOf("x/low")}, {PodOf("x/high").Priority(1)}},
     {}},
    {"APodThatMayNotPreemptWaits",
     {{NodeOf("n1", 1), PodOf("x/low")},
      {PodOf("x/high").Priority(1).Spec("preemptionPolicy", "Never")}},
     {{"high", "WaitingForCard"}}},
    {"TheLowestPriorityIsTheVictim",
     {{NodeOf("n1", 2), PodOf("x/lowest")},
      {PodOf("x/low").Priority(1)},
      {PodOf("x/high").Priority(2)}},
     {{"lowest", "evicted, WaitingForCard"}}},
    {"OfEqualVictimsTheNewestGoes",
     {{NodeOf("n1", 2), PodOf("x/old")}, {PodOf("x/new")}, {PodOf("x/high").Priority(1)}},
     {{"new", "evicted, WaitingForCard"}}},
    {"OneLargeVictimBeatsTwoSmallOnes",
     {{NodeOf("n1", 1), PodOf("x/large", 50)},
      {PodOf("x/small1", 25), PodOf("x/small2", 25)},
      {PodOf("x/high", 50).Priority(1)}},
     {{"large", "evicted, WaitingForCard"}}},
    {"NobodyIsEvictedIfThatWouldNotBeEnough",
     {{NodeOf("n1", 1), PodOf("x/low", 50), PodOf("x/top", 50).Priority(2)},
      {PodOf("x/high").Priority(1)}},
     {{"high", "WaitingForCard"}}},
    {"VictimsAlsoFreeTheCpuThatIsLacking",
     {{NodeOf("n1", 2), PodOf("x/low").Limit("cpu", "16")},
      {PodOf("x/high").Priority(1).Limit("cpu", "1")}},
     {{"low", "evicted, WaitingForCard"}}});

AMVGPU_SCENARIOS(
    Projects,
    {"IdleQuotaIsLent",
     {{NodeOf("n1", 2), ProjectOf("a", "1"), ProjectOf("b", "1"), PodOf("a/own"), PodOf("a/lent")}},
     {}},
    {"AnOwnerTakesItsQuotaBack",
     {{NodeOf("n1", 2), ProjectOf("a", "1"), ProjectOf("b", "1"), PodOf("a/own")},
      {PodOf("a/lent")},
      {PodOf("b/owner")}},
     {{"lent", "evicted, WaitingForQuota"}}},
    {"AnOwnerTakesItBackFromAHigherPriority",
     {{NodeOf("n1", 1), ProjectOf("b", "1"), PodOf("x/lent").Priority(9)}, {PodOf("b/owner")}},
     {{"lent", "evicted, WaitingForQuota"}}},
    {"APodWithinItsQuotaIsNobodyElsesVictim",
     {{NodeOf("n1", 1), ProjectOf("a", "1"), ProjectOf("b", "0"), PodOf("a/own")},
      {PodOf("b/high").Priority(9)}},
     {{"high", "WaitingForQuota"}}},
    {"ABorrowerEvictsNoOtherBorrower",
     {{NodeOf("n1", 1), ProjectOf("a", "0"), ProjectOf("b", "0"), PodOf("a/first")},
      {PodOf("b/high").Priority(9)}},
     {{"high", "WaitingForQuota"}}},
    {"PrioritiesCountWithinAProject",
     {{NodeOf("n1", 1), ProjectOf("a", "1"), PodOf("a/low")}, {PodOf("a/high").Priority(1)}},
     {{"low", "evicted, WaitingForQuota"}}},
    {"ABorrowerGoesBeforeTheProjectsOwnLowerPriority",
     {{NodeOf("n1", 2), ProjectOf("a", "2"), PodOf("x/lent").Priority(9), PodOf("a/low")},
      {PodOf("a/high").Priority(1)}},
     {{"lent", "evicted, WaitingForQuota"}}},
    {"OnlyAsManyGoAsAreNeeded",
     {{NodeOf("n1", 1), ProjectOf("a", "0.5"), PodOf("x/s1", 25), PodOf("x/s2", 25),
       PodOf("x/s3", 25), PodOf("x/s4", 25)},
      {PodOf("a/owner", 25)}},
     {{"s4", "evicted, WaitingForQuota"}}});

constexpr const char* kReclaimsAny = R"("preemption": {"reclaimWithinCohort": "Any"})";

Objects TwoQueues(const std::string& policy_of_b) {
  return Objects{NodeOf("n1", 4), ObjectOf("ResourceFlavor", "f", "{}")} +
         QueueOf("a", {{"f", 1}}) + QueueOf("b", {{"f", 1}}, policy_of_b);
}

AMVGPU_SCENARIOS(ClusterQueues,
                 {"ByDefaultNothingIsReclaimed",
                  {TwoQueues(""), {PodOf("a/own"), PodOf("a/lent")}, {PodOf("b/owner")}},
                  {{"owner", "WaitingForQuota"}}},
                 {"QuotaIsReclaimedThoughCardsAreFree",
                  {TwoQueues(kReclaimsAny), {PodOf("a/own"), PodOf("a/lent")}, {PodOf("b/owner")}},
                  {{"lent", "evicted, WaitingForQuota"}}},
                 {"LowerPrioritySparesAnEqualBorrower",
                  {TwoQueues(R"("preemption": {"reclaimWithinCohort": "LowerPriority"})"),
                   {PodOf("a/own"), PodOf("a/lent")},
                   {PodOf("b/owner")}},
                  {{"owner", "WaitingForQuota"}}},
                 {"StrictFifoLetsNobodyPass",
                  {TwoQueues(R"("queueingStrategy": "StrictFIFO")"),
                   {PodOf("a/own")},
                   {PodOf("b/large").Cards(2), PodOf("b/small")}},
                  {{"large", "WaitingForQuota"}, {"small", "WaitingForQuota"}}},
                 {"BestEffortFifoLetsASmallerPodPass",
                  {TwoQueues(""), {PodOf("a/own")}, {PodOf("b/large").Cards(2), PodOf("b/small")}},
                  {{"large", "WaitingForQuota"}}},
                 {"MoreThanTheCohortHasIsNeverAdmitted",
                  {TwoQueues(kReclaimsAny), {PodOf("b/huge").Cards(3)}},
                  {{"huge", "ExceedsMaxQuota"}}});

}  // namespace
}  // namespace amvgpu
