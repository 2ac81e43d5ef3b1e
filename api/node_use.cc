#include "api/node_use.h"

#include <absl/strings/numbers.h>

#include <cmath>

#include "base/text.h"

namespace amvgpu {
namespace {

// `text` is what follows the opening brace.
StringMap ParseLabels(std::string_view text) {
  StringMap labels;
  for (size_t quote = 0; (quote = text.find("=\"")) != std::string_view::npos;) {
    std::string& value = labels[std::string(text.substr(0, quote))];
    size_t at = quote + 2;
    for (; at < text.size() && text[at] != '"'; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      value += text[at];
    }
    text.remove_prefix(std::min(at + 2, text.size()));
  }
  return labels;
}

void AddSample(std::string_view name, const StringMap& labels, double value, CardUse& card) {
  const double scaled = name.ends_with("_bytes") ? value / (1 << 20) : value;
  const auto add = [&](std::optional<std::int64_t>& sum) {
    sum = sum.value_or(0) + std::llround(scaled);
  };
  const auto lower = [&](std::optional<std::int64_t>& least) {
    least = std::min<std::int64_t>(least.value_or(std::llround(value)), std::llround(value));
  };
  const auto pod = [&]() -> CardUse::OfPod& {
    return card.pods[{ValueOf(labels, "namespace"), ValueOf(labels, "pod")}];
  };
  if (name == "hami_host_gpu_memory_used_bytes") add(card.used);
  if (name == "amvgpu_unbooked_memory_bytes") add(card.outside);
  if (name == "hami_host_gpu_utilization_ratio") add(card.busy_percent);
  if (name == "hami_host_gpu_temperature_celsius") add(card.celsius);
  if (name == "hami_host_gpu_power_usage_watts") add(card.watts);
  if (name == "hami_vgpu_memory_limit_bytes") {
    add(pod().limit);
    ++pod().containers;
  }
  if (name == "amvgpu_container_idle_seconds") {
    lower(pod().idle_seconds);
    ++pod().containers_with_idle_time;
  }
  if (name == "amvgpu_container_observed_seconds") lower(pod().observed_seconds);
  if (name == "amvgpu_container_burst_bytes") add(pod().burst);
  if (name == "amvgpu_container_memory_peak_bytes") add(pod().peak);
  if (name == "amvgpu_container_busy_cus") add(pod().busy_cus);
  if (name == "hami_vgpu_memory_used_bytes") add(pod().used);
  if (name == "amvgpu_container_cus") add(pod().cus);
}

}  // namespace

NodeUse ParseUse(std::string_view metrics) {
  constexpr double kLargest = 1e15;
  NodeUse use;
  for (const std::string_view line : Split(metrics, '\n')) {
    const size_t brace = line.find('{');
    double value = 0;
    if (line.starts_with('#') || brace == std::string_view::npos ||
        !absl::SimpleAtod(std::string(line.substr(line.rfind(' ') + 1)), &value) ||
        !(value >= 0 && value < kLargest))
      continue;
    const StringMap labels = ParseLabels(line.substr(brace + 1));
    if (const std::string& id = ValueOf(labels, "device_uuid"); !id.empty())
      AddSample(line.substr(0, brace), labels, value, use[id]);
  }
  return use;
}

}  // namespace amvgpu
