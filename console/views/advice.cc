#include "console/views/advice.h"

#include <algorithm>

#include "console/views/cards.h"
#include "console/views/notes.h"

namespace amvgpu::console {
namespace {

// A quarter above the peak, in whole steps.
std::int64_t SuggestedMiB(std::int64_t peak) {
  constexpr std::int64_t kStep = 512;
  return std::max<std::int64_t>(2, (peak + peak / 4 + kStep - 1) / kStep) * kStep;
}

// JAX takes 75 % of what it finds, vLLM 90 % and TensorFlow nearly all, and then they keep it.
bool FollowsLimit(std::int64_t limit, std::int64_t peak, std::int64_t used) {
  return 100 * peak >= 70 * limit && peak <= limit && 100 * used >= 98 * peak;
}

std::optional<json::object> AdviseOn(const DeviceView& card, const Holder& holder) {
  constexpr std::int64_t kLongEnoughSeconds = 3600;
  const std::int64_t limit = holder.load.memory.count;
  if (!holder.measured.peak || holder.pod->phase != "Running" || holder.pod->deleting || limit == 0)
    return std::nullopt;
  const std::int64_t peak = *holder.measured.peak;
  const std::int64_t observed = holder.measured.observed_seconds.value_or(0);
  const bool follows_limit = FollowsLimit(limit, peak, holder.used_mib.value_or(0));
  if (!follows_limit && (2 * peak >= limit || SuggestedMiB(peak) >= limit)) return std::nullopt;
  json::object advice = {{"namespace", holder.pod->name.ns},
                         {"pod", holder.pod->name.name},
                         {"node", card.node},
                         {"card", card.name},
                         {"memoryMiB", limit},
                         {"peakMiB", peak},
                         {"observedSeconds", observed},
                         {"followsLimit", follows_limit},
                         {"suggestedMiB", nullptr},
                         {"freesMiB", nullptr},
                         {"remark", ""}};
  if (follows_limit) {
    advice["remark"] =
        fmt::format("it holds a steady {} %, so the peak may only follow the limit, as vLLM's does",
                    100 * peak / limit);
    return advice;
  }
  advice["suggestedMiB"] = SuggestedMiB(peak);
  advice["freesMiB"] = limit - SuggestedMiB(peak);
  advice["remark"] = peak == 0                       ? "it has not used its GPU"
                     : observed < kLongEnoughSeconds ? "its real peak may be still to come"
                                                     : "";
  return advice;
}

}  // namespace

json::value AdviceView(const ClusterView& cluster, const std::string& ns) {
  const auto freed_by = [](const json::value& it) {
    return AsInteger(At(it, {"freesMiB"})).value_or(0);
  };
  json::array slices;
  std::int64_t freed = 0;
  for (const DeviceView& card : ListCards(cluster)) {
    for (const Holder& holder : card.holders) {
      if (!ns.empty() && holder.pod->name.ns != ns) continue;
      if (std::optional<json::object> advice = AdviseOn(card, holder))
        freed += freed_by(slices.emplace_back(*std::move(advice)));
    }
  }
  std::stable_sort(slices.begin(), slices.end(), [&](const json::value& a, const json::value& b) {
    return freed_by(a) > freed_by(b);
  });
  return json::object{
      {"slices", std::move(slices)}, {"freesMiB", freed}, {"notes", NotesOn(cluster)}};
}

}  // namespace amvgpu::console
