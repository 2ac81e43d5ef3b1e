#include "daemon/reporting/labels.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/collections.h"
#include "hardware/products.h"

namespace amvgpu {
namespace {

constexpr size_t kLongestName = 63;

bool IsAlphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::string AsLabelValue(const std::string& text) {
  std::string value;
  for (const char c : text) {
    if (c == ' ') value += '_';
    if (IsAlphanumeric(c) || c == '-' || c == '_' || c == '.') value += c;
  }
  value.resize(std::min(value.size(), kLongestName));
  while (!value.empty() && !IsAlphanumeric(value.back())) value.pop_back();
  value.erase(value.begin(), std::find_if(value.begin(), value.end(), IsAlphanumeric));
  return value;
}

StringMap PropertiesOf(const Gpu& gpu) {
  constexpr std::int64_t kGiB = 1 << 30;
  return {{"vram", fmt::format("{}G", (gpu.memory.count + kGiB / 2) / kGiB)},
          {"cu-count", std::to_string(gpu.cus.count)},
          {"simd-count", std::to_string(gpu.simds)},
          {"device-id", fmt::format("{:04x}", gpu.device_id)},
          {"family", FamilyName(gpu.family)},
          {"product-name",
           AsLabelValue(gpu.board_name.empty() ? NameWithoutAddedModel(gpu) : gpu.board_name)}};
}

void AddCounted(const std::vector<Gpu>& gpus, StringMap& labels) {
  std::map<std::string, std::map<std::string, int>> counts;
  std::map<std::string, int> firmware;
  for (const Gpu& gpu : gpus) {
    for (const auto& [property, value] : PropertiesOf(gpu)) {
      if (!value.empty()) ++counts[property][value];
    }
    for (const auto& [part, version] : gpu.firmware)
      ++firmware[fmt::format("{}.{}", part, version)];
  }
  for (const auto& [property, values] : counts) {
    const std::string key = "amd.com/gpu." + property;
    for (const auto& [value, count] : values) {
      labels[fmt::format("beta.{}.{}", key, value)] = std::to_string(count);
      if (values.size() == 1) {
        labels[key] = labels["beta." + key] = value;
      } else {
        labels[fmt::format("{}.{}", key, value)] = std::to_string(count);
      }
    }
  }
  for (const auto& [version, count] : firmware)
    labels["beta.amd.com/gpu.firmware." + version] = std::to_string(count);
}

}  // namespace

StringMap LabelsFor(const std::vector<Gpu>& gpus, const std::vector<PhysicalCard>& boards,
                    const DriverVersion& driver) {
  if (gpus.empty()) return {};
  std::set<std::string> profiles;
  for (const Gpu& gpu : gpus) profiles.insert(gpu.profile().Text());
  const auto any = [&](std::vector<std::string> PartitionModes::* choices) {
    return FindIf(boards,
                  [&](const PhysicalCard& board) { return !(board.modes.*choices).empty(); }) !=
                   nullptr
               ? "true"
               : "false";
  };
  StringMap labels = {
      {"amd.com/gpu.driver-version", AsLabelValue(driver.version)},
      {"amd.com/gpu.driver-src-version", AsLabelValue(driver.source)},
      {"amd.com/gpu.compute-memory-partition", profiles.size() == 1 ? *profiles.begin() : ""},
      {"amd.com/gpu.compute-partitioning-supported", any(&PartitionModes::compute_choices)},
      {"amd.com/gpu.memory-partitioning-supported", any(&PartitionModes::memory_choices)}};
  AddCounted(gpus, labels);
  std::erase_if(labels, [](const auto& label) {
    return label.second.empty() || label.first.size() - label.first.find('/') - 1 > kLongestName;
  });
  return labels;
}

}  // namespace amvgpu
