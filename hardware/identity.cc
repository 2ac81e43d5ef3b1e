#include "hardware/identity.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace amvgpu {
namespace {

std::string PlaceOf(const Gpu& gpu) {
  std::string address = gpu.address;
  std::replace(address.begin(), address.end(), ':', '-');
  return address;
}

std::string NaturalId(const Gpu& gpu) {
  if (gpu.unique_id == 0) {
    return "GPU-pci-" + PlaceOf(gpu) +
           (gpu.is_partition() ? fmt::format("-{}", gpu.partition) : "");
  }
  return gpu.is_partition() ? fmt::format("GPU-{:016x}", gpu.unique_id)
                            : SmiId(gpu.unique_id, gpu.device_id);
}

template <typename Suffix>
void ExtendDuplicates(std::vector<Gpu>& gpus, const Suffix& suffix) {
  std::map<std::string, int> uses;
  for (const Gpu& gpu : gpus) ++uses[gpu.id];
  for (Gpu& gpu : gpus) {
    if (uses[gpu.id] > 1) gpu.id += suffix(gpu);
  }
}

}  // namespace

std::string SmiId(std::uint64_t serial, int device_id) {
  const std::string hex = fmt::format("{:016x}", serial);
  return fmt::format("{}ff{:04x}-0000-1000-80{}-{}", hex.substr(0, 2), device_id, hex.substr(2, 2),
                     hex.substr(4));
}

void AssignIds(std::vector<Gpu>& gpus) {
  for (Gpu& gpu : gpus) gpu.id = NaturalId(gpu);
  ExtendDuplicates(gpus, [](const Gpu& gpu) {
    return gpu.is_partition() ? fmt::format("-{}", gpu.partition) : "";
  });
  ExtendDuplicates(gpus, [](const Gpu& gpu) { return "-" + PlaceOf(gpu); });
  ExtendDuplicates(gpus, [](const Gpu& gpu) { return fmt::format("-{}", gpu.render_minor); });
}

}  // namespace amvgpu
