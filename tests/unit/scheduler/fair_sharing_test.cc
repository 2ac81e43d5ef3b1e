#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {
namespace {

constexpr const char* kEvicted = "evicted, WaitingForQuota";
constexpr const char* kFair = "--fair-sharing=true";

Objects Borrowers(const std::string& spec_of_b = "") {
  return {NodeOf("n1", 4), ProjectOf("a", "0"), ProjectOf("b", "0", spec_of_b)};
}

AMVGPU_SCENARIOS(
    FairSharing,
    {"WithoutItTheFirstBorrowerKeepsAll",
     {Borrowers(), Copies(4, PodOf("a/p")), {PodOf("b/q")}},
     {{"q", "WaitingForQuota"}}},
    {"EqualWeightsEndEqual",
     {Borrowers(), Copies(4, PodOf("a/p")), Copies(3, PodOf("b/q"))},
     {{"p2", kEvicted}, {"p3", kEvicted}, {"q2", "WaitingForQuota"}},
     {kFair}},
    {"WeightsDivideIdleRoomWithNoEviction",
     {Borrowers(R"("weight": 3)") + Copies(4, PodOf("a/p")) + Copies(4, PodOf("b/q"))},
     {{"p1", "WaitingForQuota"},
      {"p2", "WaitingForQuota"},
      {"p3", "WaitingForQuota"},
      {"q3", "WaitingForQuota"}},
     {kFair}},
    {"AWeightOfZeroGetsOnlyWhatNobodyWants",
     {Borrowers(R"("weight": 0)"), Copies(2, PodOf("b/q")), Copies(4, PodOf("a/p"))},
     {{"q0", kEvicted}, {"q1", kEvicted}},
     {kFair}},
    {"AnUrgentPodTakesFromTheLargestBorrowerBeforeItsOwnTeam",
     {{NodeOf("n1", 4), ProjectOf("a", "1.5"), PodOf("a/replica")},
      Copies(3, PodOf("x/ci")),
      {PodOf("a/urgent").Priority(9)}},
     {{"ci2", kEvicted}},
     {kFair}},
    {"AnOwnerTakesFromTheLargestBorrower",
     {Borrowers() + Objects{ProjectOf("c", "1")},
      Copies(3, PodOf("a/p")),
      {PodOf("b/q")},
      {PodOf("c/own")}},
     {{"p2", kEvicted}},
     {kFair}},
    {"WhatCouldTakeItsRoomBackAtOnceIsNoVictim",
     {{NodeOf("n1", 4), ProjectOf("a", "0", R"("weight": 5)"), ProjectOf("b", "2"),
       ProjectOf("c", "1"), PodOf("c/own")},
      {PodOf("b/small", 50), PodOf("b/big").Cards(2).Priority(9)},
      {PodOf("a/p").Cards(2)}},
     {{"p", "WaitingForQuota"}},
     {kFair}},
    {"AVictimDoesNotStrikeBackAtItsPreemptor",
     {Borrowers(R"("weight": 2)"),
      {PodOf("a/big").Cards(3)},
      {PodOf("a/small")},
      {PodOf("b/q").Cards(4)}},
     {{"big", kEvicted}, {"small", kEvicted}},
     {kFair}},
    {"PastUseCounts",
     {Borrowers() + Copies(4, PodOf("a/p").Created("00:00:00")),
      Copies(3, PodOf("b/q").Created("10:00:00"))},
     {{"p1", kEvicted}, {"p2", kEvicted}, {"p3", kEvicted}},
     {kFair, "--fair-sharing-half-life=3600"}},
    {"MinRunSecondsProtectFromAnotherBorrower",
     {Borrowers(R"("minRunSeconds": 600)") + Copies(4, PodOf("b/q").Created("00:00:00")),
      {PodOf("a/p").Created("00:09:00")}},
     {{"p", "WaitingForQuota"}},
     {kFair}},
    {"UntilTheyAreOver",
     {Borrowers(R"("minRunSeconds": 600)") + Copies(4, PodOf("b/q").Created("00:00:00")),
      {PodOf("a/p").Created("00:11:00")}},
     {{"q3", kEvicted}},
     {kFair}});

}  // namespace
}  // namespace amvgpu
