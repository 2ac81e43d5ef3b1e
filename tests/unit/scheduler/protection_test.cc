#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {
namespace {

constexpr const char* kTaken = "evicted, WaitingForQuota";

json::value Budget(const std::string& size) {
  return ObjectOf("PodDisruptionBudget", "x/web",
                  R"({"selector": {"matchLabels": {"app": "web"}}, )" + size + "}");
}

PodOf Served(const std::string& name) { return PodOf(name).Label("app", "web"); }
PodOf Fixed(const std::string& name) {
  return PodOf(name).Annotation("amvgpu.io/preemptible", "false");
}

AMVGPU_SCENARIOS(
    Protection,
    {"AVictimThatBreaksNoBudgetGoesFirst",
     {{NodeOf("n1", 2), ProjectOf("a", "1"), Budget(R"("minAvailable": 1)")},
      {PodOf("x/batch")},
      {Served("x/web")},
      {PodOf("a/p")}},
     {{"batch", kTaken}}},
    {"ABudgetsAllowanceIsUsedOnlyOnce",
     {{NodeOf("n1", 3), ProjectOf("a", "2"), Budget(R"("maxUnavailable": 1)")},
      {PodOf("x/batch")},
      Copies(2, Served("x/web")),
      {PodOf("a/p").Cards(2)}},
     {{"batch", kTaken}, {"web1", kTaken}}},
    {"ABudgetIsBrokenIfNothingElseWillDo",
     {{NodeOf("n1", 1), ProjectOf("a", "1"), Budget(R"("minAvailable": "100%")")},
      {Served("x/web")},
      {PodOf("a/p")}},
     {{"web", kTaken}}},
    {"BudgetsCountWithoutQuotasToo",
     {{NodeOf("n1", 2), Budget(R"("minAvailable": 1)")},
      {PodOf("x/batch")},
      {Served("x/web")},
      {PodOf("x/p").Priority(1)}},
     {{"batch", "evicted, WaitingForCard"}}},
    {"WhatIsNotPreemptibleDoesNotBorrow",
     {{NodeOf("n1", 4), ProjectOf("a", "1")}, Copies(2, Fixed("a/p"))},
     {{"p1", "WaitingForQuota"}}},
    {"NorDoesItYieldToAHigherPriority",
     {{NodeOf("n1", 1), ProjectOf("a", "1"), Fixed("a/p")}, {PodOf("a/urgent").Priority(9)}},
     {{"urgent", "WaitingForQuota"}}},
    {"ItsPreemptibleNeighbourIsTheBorrower",
     {{NodeOf("n1", 2), ProjectOf("a", "1"), ProjectOf("b", "1"), PodOf("a/old")},
      {Fixed("a/new")},
      {PodOf("b/q")}},
     {{"old", kTaken}}},
    {"ALoweredQuotaEndsItsProtection",
     {{NodeOf("n1", 1), ProjectOf("a", "1"), Fixed("a/p")},
      {ProjectOf("a", "0")},
      {ProjectOf("b", "1"), PodOf("b/q")}},
     {{"p", "evicted, ExceedsMaxQuota"}}},
    {"AnOwnersAnnotationCounts",
     {{NodeOf("n1", 1), ProjectOf("a", "0"), Fixed("a/j").Job(1)}},
     {{"j-0", "ExceedsMaxQuota"}}},
    {"AGroupsFirstMemberProtectsIt",
     {{NodeOf("n1", 2), ProjectOf("a", "2"), Fixed("a/g0").Group("g", 2),
       PodOf("a/g1").Group("g", 2)},
      {PodOf("a/urgent").Priority(9)}},
     {{"urgent", "WaitingForQuota"}}},
    {"AndSoDoesItsLast",
     {{NodeOf("n1", 2), ProjectOf("a", "2"), PodOf("a/g0").Group("g", 2),
       Fixed("a/g1").Group("g", 2)},
      {PodOf("a/urgent").Priority(9)}},
     {{"urgent", "WaitingForQuota"}}},
    {"OneMembersAdmissionGateHoldsTheGroup",
     {{NodeOf("n1", 2), ProjectOf("a", "2"),
       PodOf("a/g0").Group("g", 2).Annotation("kueue.x-k8s.io/admission-gated-by", "x/y"),
       PodOf("a/g1").Group("g", 2)}},
     {{"g0", "Suspended"}, {"g1", "Suspended"}}},
    {"MinRunSecondsProtectFromItsOwnTeam",
     {{NodeOf("n1", 1), ProjectOf("a", "1", R"("minRunSeconds": 600)"), PodOf("a/p")},
      {PodOf("a/urgent").Priority(9)}},
     {{"urgent", "WaitingForQuota"}}},
    {"ButNotFromAnEnsuredProject",
     {{NodeOf("n1", 1), ProjectOf("a", "0", R"("minRunSeconds": 600)"), ProjectOf("b", "1"),
       PodOf("a/p")},
      {PodOf("b/q")}},
     {{"p", kTaken}}});

}  // namespace
}  // namespace amvgpu
