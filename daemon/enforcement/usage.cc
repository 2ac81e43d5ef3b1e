#include "daemon/enforcement/usage.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

// Null unless the process is in a sliced container.
const ContainerGrant* SliceOf(const GpuProcess& process, const Grant& grant,
                              const std::vector<Pod>& pods) {
  const Pod* const pod = FindBy(pods, &Pod::uid, grant.pod_uid);
  if (pod == nullptr || process.owner.container_id.empty()) return nullptr;
  const Container* const container =
      FindBy(pod->containers, &Container::runtime_id, process.owner.container_id);
  const ContainerGrant* const granted =
      container == nullptr ? nullptr
                           : FindBy(grant.containers, &ContainerGrant::name, container->name);
  return granted == nullptr || granted->whole ? nullptr : granted;
}

}  // namespace

std::vector<SliceUsage> MeasureSlices(const std::vector<GpuProcess>& processes,
                                      const Grants& grants, const std::vector<Pod>& pods) {
  std::vector<SliceUsage> slices;
  for (const GpuProcess& process : processes) {
    const Grant* const grant = Find(grants, process.owner.pod_uid);
    const ContainerGrant* const container =
        grant == nullptr ? nullptr : SliceOf(process, *grant, pods);
    if (container == nullptr) continue;
    for (const DeviceGrant& card : container->cards) {
      const Bytes* const bytes = Find(process.vram, card.id);
      if (bytes == nullptr) continue;
      SliceUsage* slice = FindBy(slices, &SliceUsage::card, &card);
      if (slice == nullptr) slice = &slices.emplace_back(SliceUsage{grant, container, &card});
      slice->used += *bytes;
      const auto is_smaller = [&](const GpuProcess* other) {
        return other->vram.at(card.id) < *bytes;
      };
      slice->processes.insert(
          std::find_if(slice->processes.begin(), slice->processes.end(), is_smaller), &process);
    }
  }
  return slices;
}

}  // namespace amvgpu
