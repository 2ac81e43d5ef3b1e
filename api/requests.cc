#include "api/requests.h"

#include <algorithm>

#include "api/device_selector.h"
#include "api/names.h"
#include "api/quantity.h"
#include "api/workload_options.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/cu_set.h"

namespace amvgpu {
namespace {

using OptionalCount = std::optional<std::int64_t>;

StatusOr<OptionalCount> ReadCount(const Container& container, const char* name, std::int64_t least,
                                  std::int64_t most) {
  const std::string* const text = Find(container.limits, name);
  if (text == nullptr) return OptionalCount();
  const StatusOr<std::int64_t> count = ParseQuantity(*text);
  if (!count.ok() || *count < least || *count > most) {
    return Invalid("{} must be a whole number from {} to {}, not {}", name, least, most,
                   Quote(*text));
  }
  return OptionalCount(*count);
}

// The API server takes "16Gi" as 17179869184, which would be that many MiB.
StatusOr<OptionalCount> ReadMemory(const Container& container) {
  const std::string& text = ValueOf(container.limits, names::kGpuMemory);
  const StatusOr<std::int64_t> count = ParseQuantity(text);
  if (count.ok() && *count > kMaxMiB) {
    return Invalid("{} counts MiB and takes no unit: write {}, not {}", names::kGpuMemory,
                   std::max(ToWholeMiB(Bytes{*count}), MiB{1}).count, text);
  }
  return ReadCount(container, names::kGpuMemory, 0, kMaxMiB);
}

StatusOr<Request> ReadLimits(const Container& container) {
  ASSIGN_OR_RETURN(const OptionalCount devices,
                   ReadCount(container, names::kGpu, 0, kMaxDevicesPerContainer));
  ASSIGN_OR_RETURN(const OptionalCount memory, ReadMemory(container));
  ASSIGN_OR_RETURN(const OptionalCount share,
                   ReadCount(container, names::kGpuMemoryPercent, 0, 100));
  ASSIGN_OR_RETURN(const OptionalCount cores, ReadCount(container, names::kGpuCores, 1, 100));
  Request request{.devices = static_cast<int>(devices.value_or(0))};
  if (memory.value_or(0) > 0) request.memory = MiB{*memory};
  if (share.value_or(0) > 0) request.memory_share = Percent{*share};
  if (cores) request.cores = Percent{*cores};
  return request;
}

// The entry's limits repeat the count, the memory and the percentage, but there 0 means no size.
StatusOr<Request> ReadClaimEntry(const Container& entry) {
  constexpr size_t kMaxSelectors = 64;  // Kubernetes allows 32 in a request, and 32 in its class
  const ClaimRequest& asked = *entry.request;
  if (asked.count < 1 || asked.count > kMaxDevicesPerContainer)
    return Invalid("count must be from 1 to {}, not {}", kMaxDevicesPerContainer, asked.count);
  if (asked.memory && (*asked.memory < MiB{1} || *asked.memory > MiB{kMaxMiB}))
    return Invalid("memory must be from 1 to {} MiB, not {} MiB", kMaxMiB, asked.memory->count);
  if (asked.cus && (*asked.cus < Cus{1} || *asked.cus > Cus{kMaxCus}))
    return Invalid("computeUnits must be from 1 to {}, not {}", kMaxCus, asked.cus->count);
  if (asked.selectors.size() > kMaxSelectors)
    return Invalid("it has more than {} selectors; join them with &&", kMaxSelectors);
  ASSIGN_OR_RETURN(Request request, ReadLimits(entry));
  request.of_claim = true;
  request.cus = asked.cus;
  if (request.cus) request.cores.reset();
  for (const std::string& text : asked.selectors) {
    ASSIGN_OR_RETURN(DeviceSelector selector, ParseDeviceSelector(text));
    if (!selector.is_always_true()) request.selectors.push_back(std::move(selector));
  }
  return request;
}

std::int64_t SlotsIn(const StringMap& resources) {
  constexpr std::int64_t kMaxSlots = 1 << 20;  // keeps sums from overflowing
  const std::string* const slots = Find(resources, names::kGpu);
  return slots == nullptr ? 0 : std::min(ParseQuantity(*slots).value_or(0), kMaxSlots);
}

bool CountsGpus(const StringMap& resources) {
  return FindIf(resources, [](const auto& entry) {
           return (entry.first == names::kGpu || IsProfileResource(entry.first)) &&
                  ParseQuantity(entry.second).value_or(0) > 0;
         }) != nullptr;
}

// Placing a pod takes time for each of these, on every card of the cluster.
constexpr size_t kMaxListEntries = 1024;
constexpr std::ptrdiff_t kMaxGpuContainers = 128;
constexpr size_t kMaxSelectorTermsOfPod = 4096;
constexpr int kMaxClaimedDevices = 128;
constexpr size_t kMaxConstraints = 32;

Status CheckSizeOfClaims(const Pod& pod, const GpuRequests& gpus) {
  size_t terms = 0;
  int devices = 0;
  for (const auto& [role, request] : gpus.containers) {
    if (request.of_claim) devices += request.devices;
    for (const DeviceSelector& selector : request.selectors) terms += selector.terms();
  }
  if (terms > kMaxSelectorTermsOfPod)
    return Invalid("its claims' selectors have more than {} terms; simplify them",
                   kMaxSelectorTermsOfPod);
  if (devices > kMaxClaimedDevices)
    return Invalid("its claims ask for more than {} devices; split the pod", kMaxClaimedDevices);
  if (pod.constraints.size() > kMaxConstraints)
    return Invalid("its claims have more than {} constraints; remove some", kMaxConstraints);
  return OkStatus();
}

StatusOr<DeviceConstraint> ReadConstraint(const ClaimConstraint& asked, const Pod& pod) {
  const std::string_view name = asked.attribute;
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos)
    return Invalid("the attribute {} has no domain; put {}/ before it", Quote(name), kDriverDomain);
  DeviceConstraint constraint{.distinct = asked.distinct};
  ASSIGN_OR_RETURN(
      constraint.attribute,
      FindDeviceProperty(name.substr(0, slash), name.substr(slash + 1), /*is_capacity=*/false));
  std::vector<std::string> found;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    const std::optional<ClaimRequest>& request = pod.containers[i].request;
    if (!request || request->claim != asked.claim ||
        !(asked.requests.empty() || Contains(asked.requests, request->name)))
      continue;
    constraint.parts.push_back(i);
    found.push_back(request->name);
  }
  for (const std::string& request : asked.requests) {
    if (!Contains(found, request))
      return Invalid(
          "the pod uses no request {} of this claim; use it in a container, or take it out of the "
          "constraint",
          Quote(request));
  }
  return constraint;
}

// The entries of one container form one slice, which cannot have a device twice.
Status AddContainerConstraints(const Pod& pod, GpuRequests& gpus) {
  std::map<std::string_view, DeviceConstraint> by_name;
  for (const Container& container : pod.containers) {
    if (container.request) by_name.try_emplace(container.name);
  }
  for (auto& [name, constraint] : by_name) {
    int devices = 0;
    for (size_t i = 0; i < pod.containers.size(); ++i) {
      if (pod.containers[i].name != name || gpus.containers[i].request.devices == 0) continue;
      constraint.parts.push_back(i);
      devices += gpus.containers[i].request.devices;
    }
    if (devices > kMaxDevicesPerContainer)
      return Invalid("container {} asks for more than {} devices; split it", name,
                     kMaxDevicesPerContainer);
    if (constraint.parts.size() > 1) gpus.constraints.push_back(std::move(constraint));
  }
  return OkStatus();
}

Status AddConstraints(const Pod& pod, GpuRequests& gpus) {
  for (const ClaimConstraint& asked : pod.constraints) {
    StatusOr<DeviceConstraint> constraint = ReadConstraint(asked, pod);
    if (!constraint.ok())
      return WithContext(constraint.status(), "a constraint of claim " + Quote(asked.claim));
    gpus.constraints.push_back(*std::move(constraint));
  }
  return AddContainerConstraints(pod, gpus);
}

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
  const bool names_node_policy =
      !annotations.emplace(names::kNodePolicy, defaults.node_policy).second;
  const bool names_card_policy =
      !annotations.emplace(names::kCardPolicy, defaults.card_policy).second;
  const auto value = [&](const char* key) -> const std::string& {
    return ValueOf(annotations, key);
  };
  const auto word = [&](const char* key) { return ToLower(Trim(value(key))); };
  for (const char* key :
       {names::kCardPolicy, names::kUseType, names::kAvoidType, names::kUseId, names::kAvoidId}) {
    if (Split(value(key), ',').size() > kMaxListEntries)
      return Invalid("{} has more than {} entries; choose by node labels", key, kMaxListEntries);
  }
  Preferences preferences{.names_node_policy = names_node_policy,
                          .names_card_policy = names_card_policy,
                          .spread_over_nodes = word(names::kNodePolicy) == "spread",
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

StatusOr<Request> ReadRequest(const Container& container) {
  const std::optional<ClaimRequest>& asked = container.request;
  StatusOr<Request> request = asked ? ReadClaimEntry(container) : ReadLimits(container);
  if (request.ok()) return request;
  return WithContext(request.status(), asked ? fmt::format("request {} of claim {}",
                                                           Quote(asked->name), Quote(asked->claim))
                                             : "container " + container.name);
}

bool WantsDevices(const Container& container) { return SlotsIn(container.limits) > 0; }

bool WantsDevices(const Pod& pod) { return SlotsOf(pod) > 0; }

std::int64_t SlotsOf(const Pod& pod) {
  Peak<std::int64_t> peak;
  for (const Container& container : pod.containers)
    peak.Add(container.role, SlotsIn(container.limits));
  return peak.Get();
}

std::int64_t SlotsOf(const Node& node) { return SlotsIn(node.allocatable); }

bool AsksForGpus(const Pod& pod) {
  return FindIf(pod.containers, [](const Container& it) { return CountsGpus(it.limits); }) !=
         nullptr;
}

bool OffersGpus(const Node& node) { return CountsGpus(node.allocatable); }

StatusOr<GpuRequests> ReadGpuRequests(const Pod& pod, const PlacementDefaults& defaults) {
  GpuRequests gpus;
  for (const Container& container : pod.containers) {
    ASSIGN_OR_RETURN(Request request, ReadRequest(container));
    request.shares_compute =
        defaults.compute_sharing && request.has_size() && !request.has_compute_size();
    gpus.containers.push_back({container.role, std::move(request)});
  }
  const auto has_cards = [](const GpuRequests::Part& part) { return part.request.devices > 0; };
  if (std::count_if(gpus.containers.begin(), gpus.containers.end(), has_cards) > kMaxGpuContainers)
    return Invalid("more than {} containers ask for {}; split the pod", kMaxGpuContainers,
                   names::kGpu);
  RETURN_IF_ERROR(CheckSizeOfClaims(pod, gpus));
  RETURN_IF_ERROR(AddConstraints(pod, gpus));
  ASSIGN_OR_RETURN(gpus.preferences, ReadPreferences(pod.annotations, defaults));
  return gpus;
}

StatusOr<std::optional<bool>> ReadVisibleDevicesEnv(const Pod& pod) {
  const std::string* const text = Find(pod.annotations, names::kVisibleDevicesEnv);
  if (text == nullptr) return std::optional<bool>();
  ASSIGN_OR_RETURN(const bool is_on, ParseSwitchAnnotation(names::kVisibleDevicesEnv, *text));
  return std::optional(is_on);
}

}  // namespace amvgpu
