#include "daemon/enforcement/activity.h"

#include <algorithm>

#include "base/collections.h"
#include "base/json.h"

namespace amvgpu {
namespace {

constexpr int kActivityVersion = 1;

// Its memory and its busy CUs. A container with no process on the device has none of either.
SliceActivity SampleOf(const ContainerShare& share, const std::vector<GpuProcess>& processes) {
  const auto is_started = [](const std::string& id) { return !id.empty(); };
  if (std::ranges::none_of(share.runtime_ids, is_started)) return {};
  SliceActivity slice{.busy_cus = 0};
  for (const GpuProcess& process : processes) {
    const Bytes* const bytes = Find(process.vram, share.id);
    if (bytes == nullptr || process.owner.pod_uid != share.pod_uid ||
        !Contains(share.runtime_ids, process.owner.container_id))
      continue;
    slice.used += *bytes;
    const int* const cus = Find(process.busy_cus, share.id);
    slice.busy_cus =
        cus != nullptr && slice.busy_cus ? std::optional(*slice.busy_cus + *cus) : std::nullopt;
  }
  return slice;
}

}  // namespace

Activities NextActivities(const Activities& before, const ActivitySample& sample) {
  constexpr Time kLongestGap = 180'000;  // as while the plugin restarts
  constexpr std::int64_t kBusyPercent = 5;
  Activities next{sample.now};
  std::set<std::string> cards_with_busy_slices;
  for (const ContainerShare& share : sample.shares) {
    const SliceActivity& slice = next.slices[{share.pod_uid, share.container, share.id}] =
        SampleOf(share, sample.processes);
    if (slice.busy_cus > 0) cards_with_busy_slices.insert(share.address);
  }
  const bool has_gap = sample.now > before.looked_at + kLongestGap || sample.now < before.looked_at;
  for (const ContainerShare& share : sample.shares) {
    const SliceKey key{share.pod_uid, share.container, share.id};
    SliceActivity& slice = next.slices.at(key);
    const SliceActivity* const known = Find(before.slices, key);
    const std::int64_t* const percent = Find(sample.busy_percent, share.address);
    const bool may_be_missed = slice.used > Bytes{} && percent != nullptr &&
                               *percent >= kBusyPercent &&
                               !cards_with_busy_slices.contains(share.address);
    const bool is_idle = known != nullptr && !has_gap && slice.busy_cus == 0 &&
                         slice.used == known->used && !may_be_missed;
    slice.observed_since = known == nullptr ? sample.now : known->observed_since;
    slice.active_at = is_idle ? known->active_at : sample.now;
    slice.peak = std::max(slice.used, known == nullptr ? Bytes{} : known->peak);
  }
  return next;
}

std::optional<Time> IdleSince(const Activities& activities, const std::string& pod_uid) {
  std::optional<Time> since;
  for (auto it = activities.slices.lower_bound({pod_uid});
       it != activities.slices.end() && it->first.pod_uid == pod_uid; ++it) {
    if (!it->second.busy_cus) return std::nullopt;
    since = std::max(since.value_or(0), it->second.active_at);
  }
  return since;
}

std::string EncodeActivities(const Activities& activities) {
  json::array slices;
  for (const auto& [key, slice] : activities.slices)
    slices.push_back({{"uid", key.pod_uid},
                      {"container", key.container},
                      {"device", key.device},
                      {"observedSince", slice.observed_since},
                      {"activeAt", slice.active_at},
                      {"usedBytes", slice.used.count},
                      {"peakBytes", slice.peak.count}});
  return ToText({{"version", kActivityVersion},
                 {"lookedAt", activities.looked_at},
                 {"slices", std::move(slices)}}) +
         "\n";
}

Activities DecodeActivities(std::string_view text) {
  const json::value object = ParseJson(text).value_or(json::value());
  if (At(object, {"version"}) != kActivityVersion) return {};
  Activities activities{AsInteger(At(object, {"lookedAt"})).value_or(0)};
  for (const json::value& entry : AsArray(At(object, {"slices"}))) {
    const auto name = [&](std::string_view key) { return AsString(At(entry, {key})); };
    const auto number = [&](std::string_view key) {
      return AsInteger(At(entry, {key})).value_or(0);
    };
    if (number("activeAt") <= 0 || number("observedSince") <= 0) continue;
    activities.slices[{name("uid"), name("container"), name("device")}] = {
        .observed_since = number("observedSince"),
        .active_at = number("activeAt"),
        .used = Bytes{number("usedBytes")},
        .peak = Bytes{number("peakBytes")}};
  }
  return activities;
}

}  // namespace amvgpu
