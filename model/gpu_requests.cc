#include "model/gpu_requests.h"

#include <algorithm>
#include <map>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

// Placing a pod takes time for each of these, on every card of the cluster.
constexpr size_t kMaxListEntries = 1024;
constexpr std::ptrdiff_t kMaxGpuContainers = 128;

StatusOr<Preferences::Weights> ParseWeights(const std::string& text) {
  if (Trim(text).empty()) return Preferences::Weights();
  Status malformed =
      Invalid("{} must look like slot=1,core=1,memory=3, with a weight above 0, not {}",
              names::kScoringWeights, Quote(text));
  std::map<std::string, float> weights;
  for (const std::string& item : SplitList(text)) {
    const std::vector<std::string> sides = SplitList(item, '=');
    const auto weight = sides.size() == 2 ? ParseNumber<std::uint32_t>(sides[1]) : std::nullopt;
    if (!weight || !weights.emplace(sides[0], static_cast<float>(*weight)).second) return malformed;
  }
  const size_t given = weights.size();
  const Preferences::Weights result{weights["slot"], weights["core"], weights["memory"]};
  if (given != 3 || weights.size() != 3 || result.slots + result.cores + result.memory == 0)
    return malformed;
  return result;
}

// As in HAMi, an unknown word means the default.
void ReadCardPolicy(const std::string& text, Preferences& preferences) {
  using Order = Preferences::Order;
  const std::vector<std::string> words = SplitList(ToLower(text));
  for (const std::string& word : words) {
    if (word == "spread") preferences.card_order.push_back(Order::kSpread);
    if (word == "binpack") preferences.card_order.push_back(Order::kBinpack);
    if (word == "numa") preferences.card_order.push_back(Order::kNuma);
  }
  if (preferences.card_order.empty()) preferences.card_order = {Order::kSpread};
  preferences.ties_by_index = words.size() > 1 || Contains(words, "numa");
  preferences.idle_cards_only = Contains(words, "mutex");
  preferences.topology_aware = Contains(words, "topology-aware");
}

StatusOr<Preferences> ReadPreferences(StringMap annotations, const PlacementDefaults& defaults) {
  annotations.emplace(names::kNodePolicy, defaults.node_policy);
  annotations.emplace(names::kCardPolicy, defaults.card_policy);
  const auto value = [&](const char* key) -> const std::string& {
    return ValueOf(annotations, key);
  };
  const auto word = [&](const char* key) { return ToLower(Trim(value(key))); };
  for (const char* key :
       {names::kCardPolicy, names::kUseType, names::kAvoidType, names::kUseId, names::kAvoidId}) {
    if (Split(value(key), ',').size() > kMaxListEntries)
      return Invalid("{} has more than {} entries; choose by node labels", key, kMaxListEntries);
  }
  Preferences preferences{.spread_over_nodes = word(names::kNodePolicy) == "spread",
                          .numa_bind = word(names::kNumaBind) == "true",
                          .link_bind = word(names::kLinkBind) == "true",
                          .compute_sharing = defaults.compute_sharing,
                          .use_types = SplitList(word(names::kUseType)),
                          .avoid_types = SplitList(word(names::kAvoidType)),
                          .use_ids = SplitList(value(names::kUseId)),
                          .avoid_ids = SplitList(value(names::kAvoidId))};
  ReadCardPolicy(value(names::kCardPolicy), preferences);
  if (defaults.mixed_naming) preferences.profile.compute = "spx";
  if (!word(names::kUseProfile).empty()) {
    const StatusOr<Profile> profile = ParseProfile(value(names::kUseProfile));
    RETURN_IF_ERROR(WithContext(profile.status(), names::kUseProfile));
    preferences.profile = *profile;
  }
  ASSIGN_OR_RETURN(preferences.weights, ParseWeights(value(names::kScoringWeights)));
  return preferences;
}

}  // namespace

StatusOr<GpuRequests> ReadGpuRequests(const Pod& pod, const PlacementDefaults& defaults) {
  GpuRequests gpus;
  for (const Container& container : pod.containers) {
    ASSIGN_OR_RETURN(Request request, ReadRequest(container));
    request.shares_compute = defaults.compute_sharing && request.has_size() && !request.cores;
    gpus.containers.push_back({container.role, request});
  }
  const auto has_cards = [](const GpuRequests::Part& part) { return part.request.devices > 0; };
  if (std::count_if(gpus.containers.begin(), gpus.containers.end(), has_cards) > kMaxGpuContainers)
    return Invalid("more than {} containers ask for {}; split the pod", kMaxGpuContainers,
                   names::kGpu);
  ASSIGN_OR_RETURN(gpus.preferences, ReadPreferences(pod.annotations, defaults));
  return gpus;
}

}  // namespace amvgpu
