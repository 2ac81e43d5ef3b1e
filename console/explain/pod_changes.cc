// Remedies that change the waiting pod itself.
#include "api/names.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/explain/remedy_search.h"

namespace amvgpu::console {
namespace {

// The largest number up to `most` that passes, or 0. All below a passing one must pass.
std::int64_t Largest(std::int64_t most, const std::function<bool(std::int64_t)>& passes) {
  std::int64_t least = 0;
  while (least < most) {
    const std::int64_t middle = (least + most + 1) / 2;
    passes(middle) ? least = middle : most = middle - 1;
  }
  return least;
}

// Each is the most that a container may ask for; 0 leaves it as it is.
struct Caps {
  std::int64_t memory = 0;
  std::int64_t cores = 0;
  std::int64_t cards = 0;

  void operator()(ClusterPod& pod) const {
    for (Container& container : pod.containers) {
      const Request request = ReadRequest(container).value_or(Request());
      if (request.devices == 0) continue;
      if (memory > 0 && request.memory.value_or(MiB{kMaxMiB}) > MiB{memory}) {
        container.limits[names::kGpuMemory] = std::to_string(memory);
        container.limits.erase(names::kGpuMemoryPercent);
      }
      if (cores > 0 && !request.cus && request.cores.value_or(Percent{100}) > Percent{cores})
        container.limits[names::kGpuCores] = std::to_string(cores);
      if (cards > 0 && request.devices > cards)
        container.limits[names::kGpu] = std::to_string(cards);
    }
  }
};

}  // namespace

void OfferSmallerSize(RemedySearch& search) {
  if (!WantsDevices(search.pod())) return;
  const auto most = [&](std::int64_t Caps::* part, std::int64_t limit, Caps caps = {}) {
    const auto passes = [&](std::int64_t amount) {
      caps.*part = amount;
      return search.Admits(search.ToMembers(caps));
    };
    return passes(1) ? Largest(limit, passes) : 0;
  };
  // The webhook renames limits, but their author still writes ours.
  const bool in_claim = search.pod().containers.back().request.has_value();
  const auto offer = [&](const Caps& caps) {
    std::vector<std::string> sizes;
    if (caps.memory > 0)
      sizes.push_back(in_claim ? fmt::format("memory: {}Mi", caps.memory)
                               : fmt::format("{}: {}", names::kGpuMemory, caps.memory));
    if (caps.cores > 0)
      sizes.push_back(fmt::format("{}: {}", in_claim ? "gpucores" : names::kGpuCores, caps.cores));
    if (caps.cards > 0)
      sizes.push_back(fmt::format("{}: {}", in_claim ? "count" : names::kGpu, caps.cards));
    return !sizes.empty() &&
           search.Offer(search.ToMembers(caps),
                        {fmt::format("Ask for less{}: {}.", in_claim ? " in its claim" : "",
                                     Join(sizes, " and "))});
  };
  if (offer({.memory = most(&Caps::memory, kMaxMiB)}) ||
      offer({.cores = most(&Caps::cores, 100)}) ||
      offer({.cards = most(&Caps::cards, kMaxDevicesPerContainer)}))
    return;
  if (const std::int64_t memory = most(&Caps::memory, kMaxMiB, {.cores = 1}))
    offer({memory, most(&Caps::cores, 100, {.memory = memory})});
}

void OfferLooserRules(RemedySearch& search) {
  const PodView& pod = search.pod();
  const auto offer = [&](const std::function<void(ClusterPod&)>& edit, std::string what) {
    search.Offer(search.ToMembers(edit), {std::move(what)});
  };
  for (const char* key :
       {names::kUseType, names::kAvoidType, names::kUseId, names::kAvoidId, names::kNumaBind,
        names::kLinkBind, names::kUseProfile, names::kCardPolicy}) {
    if (pod.annotations.contains(key))
      offer([&](ClusterPod& it) { it.annotations.erase(key); },
            fmt::format("Drop its annotation {}.", key));
  }
  for (const Requirement& rule : pod.rules.selector)
    offer([&](ClusterPod& it) { std::erase(it.rules.selector, rule); },
          fmt::format("Drop {} from its nodeSelector.", rule.key));
  if (!pod.rules.affinity.empty())
    offer([](ClusterPod& it) { it.rules.affinity.clear(); }, "Drop its node affinity.");
  std::set<std::string> taints;
  for (const auto& [name, node] : search.cluster().nodes) {
    for (const Taint& taint : node.taints) {
      if (!taint.key.starts_with("node.kubernetes.io/") && !Tolerates(pod.rules.tolerations, taint))
        taints.insert(taint.key);
    }
  }
  for (const std::string& key : taints)
    offer([&](ClusterPod& it) { it.rules.tolerations.push_back({{key}, true}); },
          fmt::format("Let it tolerate the taint {}.", key));
  for (const auto& request : pod.requests) {
    const std::string& resource = request.first;
    const auto capped_at = [&](std::int64_t most) {
      return search.ToMembers([&](ClusterPod& it) {
        if (std::int64_t* const amount = Find(it.requests, resource))
          *amount = std::min(*amount, most);
      });
    };
    const auto passes = [&](std::int64_t most) { return search.Admits(capped_at(most)); };
    if (const std::int64_t most = passes(1) ? Largest(request.second, passes) : 0)
      search.Offer(capped_at(most),
                   {fmt::format("Request less {}: {}.", resource, FormatAmount(resource, most))});
  }
}

}  // namespace amvgpu::console
