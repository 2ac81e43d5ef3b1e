#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {
namespace {

// Queue a has one GPU of each flavor, and b lends it one more of the first.
Objects TwoFlavors(const std::string& policy_of_a, const std::string& more_of_first = "",
                   int cards_of_first = 2) {
  return Objects{NodeOf("n1", cards_of_first, {{"pool", "first"}}),
                 NodeOf("n2", 2, {{"pool", "second"}}),
                 ObjectOf("ResourceFlavor", "first",
                          R"({"nodeLabels": {"pool": "first"})" + more_of_first + "}"),
                 ObjectOf("ResourceFlavor", "second", R"({"nodeLabels": {"pool": "second"}})")} +
         QueueOf("a", {{"first", 1}, {"second", 1}}, policy_of_a) + QueueOf("b", {{"first", 1}});
}

constexpr const char* kEvictsLower = R"("preemption": {"withinClusterQueue": "LowerPriority"})";

AMVGPU_SCENARIOS(
    Flavors, {"TheFirstThatFitsIsTaken", {TwoFlavors(""), {PodOf("a/p")}}, {{"p", "on n1"}}},
    {"ItBorrowsBeforeItTriesTheNext",
     {TwoFlavors(""), {PodOf("a/p"), PodOf("a/q")}},
     {{"q", "on n1"}}},
    {"UnlessItIsToldToTryTheNext",
     {TwoFlavors(R"("flavorFungibility": {"whenCanBorrow": "TryNextFlavor"})"),
      {PodOf("a/p"), PodOf("a/q")}},
     {{"q", "on n2"}}},
    {"ItTriesTheNextBeforeItPreempts",
     {TwoFlavors(kEvictsLower), {PodOf("a/low"), PodOf("b/own")}, {PodOf("a/high").Priority(1)}},
     {{"high", "on n2"}}},
    {"UnlessItIsToldToPreempt",
     {TwoFlavors(std::string(kEvictsLower) +
                 R"(, "flavorFungibility": {"whenCanPreempt": "MayStopSearch"})"),
      {PodOf("a/low"), PodOf("b/own")},
      {PodOf("a/high").Priority(1)}},
     {{"high", "on n1"}, {"low", "evicted, on n2"}}},
    {"ANodeSelectorRulesOutAFlavor",
     {TwoFlavors(""), {PodOf("a/p").Spec("nodeSelector", json::object{{"pool", "second"}})}},
     {{"p", "on n2"}}},
    {"NoFlavorMaySuit",
     {TwoFlavors(""), {PodOf("a/p").Spec("nodeSelector", json::object{{"pool", "third"}})}},
     {{"p", "NoMatchingFlavor"}}},
    {"AFlavorsTaintNeedsAToleration",
     {TwoFlavors("", R"(, "nodeTaints": [{"key": "spot", "effect": "NoSchedule"}])"),
      {PodOf("a/p")}},
     {{"p", "on n2"}}},
    {"AFlavorWithQuotaButNoCardIsPassedOver",
     {TwoFlavors("", "", 0), {PodOf("a/p")}},
     {{"p", "on n2"}}},
    {"APodSetIsNeverSplitOverFlavors",
     {TwoFlavors(""), {PodOf("b/own")}, {PodOf("a/j").Job(2)}},
     {{"j-0", "WaitingForQuota"}, {"j-1", "WaitingForQuota"}}},
    {"AResourceThatNoFlavorCoversKeepsItOut",
     {TwoFlavors(""), {PodOf("a/p").Limit("cpu", "1")}},
     {{"p", "NoMatchingFlavor"}}});

}  // namespace
}  // namespace amvgpu
