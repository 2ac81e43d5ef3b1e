#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {
namespace {

constexpr const char* kGone = "evicted, WaitingForQuota";

Objects Family() {
  return {NodeOf("n1", 4), ProjectOf("p", "3"), ProjectOf("a", "1", R"("parent": "p")"),
          ProjectOf("b", "1", R"("parent": "p")")};
}

// Queue a has no quota, but its cohort has 1. Queue b has 1, and hangs from the root.
Objects Cohorts() {
  Objects a = QueueOf("a", {{"f", 0}}, R"("preemption": {"reclaimWithinCohort": "Any"})");
  a.front().at("spec").at("cohortName") = "inner";
  return a + QueueOf("b", {{"f", 1}}) +
         Objects{
             NodeOf("n1", 4), ObjectOf("ResourceFlavor", "f", "{}"),
             ObjectOf(
                 "Cohort", "inner",
                 R"({"parentName": "all", "resourceGroups": [{"coveredResources": ["amd.com/gpu"],
        "flavors": [{"name": "f", "resources": [{"name": "amd.com/gpu", "nominalQuota": 1}]}]}]})")};
}

AMVGPU_SCENARIOS(
    Families,
    {"AChildTakesBackFromOutsidersWithinItsParentsQuota",
     {Family(), Copies(4, PodOf("x/o")), Copies(3, PodOf("a/p"))},
     {{"o1", kGone}, {"o2", kGone}, {"o3", kGone}}},
    {"ButNotBeyondIt",
     {Family(), Copies(4, PodOf("x/o")), Copies(4, PodOf("a/p"))},
     {{"o1", kGone}, {"o2", kGone}, {"o3", kGone}, {"p3", "WaitingForQuota"}}},
    {"ASiblingTakesItsOwnPartBack",
     {Family(), Copies(4, PodOf("a/p")), {PodOf("b/q")}},
     {{"p3", kGone}}},
    {"OutsidersCannotTakeWhatTheFamilyIsEnsured",
     {Family() + Objects{ProjectOf("c", "1")},
      Copies(3, PodOf("a/p")),
      {PodOf("x/o")},
      {PodOf("c/q")}},
     {{"o", kGone}}},
    {"AGrandchildCountsOnItsGrandparent",
     {{NodeOf("n1", 2), ProjectOf("top", "2"), ProjectOf("mid", "0", R"("parent": "top")"),
       ProjectOf("a", "0", R"("parent": "mid")")},
      Copies(2, PodOf("x/o")),
      {PodOf("a/p").Cards(2)}},
     {{"o0", kGone}, {"o1", kGone}}},
    {"AParentsLimitHoldsForItsWholeFamily",
     {{NodeOf("n1", 4), ProjectOf("p", "2", R"("limit": {"gpus": 2})"),
       ProjectOf("a", "1", R"("parent": "p")"), ProjectOf("b", "1", R"("parent": "p")")},
      Copies(3, PodOf("a/p")),
      {PodOf("b/q")}},
     {{"p1", kGone}, {"p2", "WaitingForQuota"}}},
    {"AFamilyUsesTheNodesOfItsTop",
     {{NodeOf("n1", 2), ProjectOf("top", "2", R"("nodes": ["n1"])"),
       ProjectOf("mid", "1", R"("parent": "top")"), ProjectOf("a", "1", R"("parent": "mid")")},
      {PodOf("x/o"), PodOf("a/p")}},
     {{"o", "NoCardFits"}}},
    {"NestedCohortsLendThroughTheirParent",
     {Cohorts(), Copies(3, PodOf("a/p"))},
     {{"p2", "WaitingForQuota"}}},
    {"ACohortsOwnQuotaIsTakenBackByItsMembers",
     {Cohorts(), Copies(2, PodOf("b/o")), {PodOf("a/p")}},
     {{"o1", kGone}}});

}  // namespace
}  // namespace amvgpu
