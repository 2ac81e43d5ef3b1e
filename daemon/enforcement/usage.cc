#include "daemon/enforcement/usage.h"

#include <algorithm>

#include "base/collections.h"
#include "daemon/allocation/claims.h"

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
      container == nullptr
          ? nullptr
          : FindBy(grant.containers, &ContainerGrant::name, SliceNameOf(*pod, *container));
  return granted == nullptr || granted->whole ? nullptr : granted;
}

bool AreOneSlice(const SliceUsage& a, const SliceUsage& b) {
  const auto position = [](const SliceUsage& it) {
    return it.container - it.grant->containers.data();
  };
  return a.grant->claim_id == b.grant->claim_id && a.card->id == b.card->id &&
         position(a) == position(b);
}

// Pods that share a slice have one limit. The pod with the largest process answers for the sum.
void SumSharedSlices(std::vector<SliceUsage>& slices) {
  const auto largest = [](const SliceUsage& it) {
    return it.processes.front()->vram.at(it.card->id);
  };
  std::vector<SliceUsage*> shared;
  for (SliceUsage& slice : slices) {
    if (SharesClaims(*slice.grant)) shared.push_back(&slice);
  }
  std::ranges::stable_sort(shared, std::greater(),
                           [&](const SliceUsage* it) { return largest(*it); });
  for (const SliceUsage* slice : shared) {
    SliceUsage* const first =
        *FindIf(shared, [&](const SliceUsage* other) { return AreOneSlice(*other, *slice); });
    if (first == slice) continue;
    first->used += slice->used;
    first->maybe_imported += slice->maybe_imported;
  }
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
      if (const Bytes* const imported = Find(process.maybe_imported, card.id))
        slice->maybe_imported += *imported;
      const auto is_smaller = [&](const GpuProcess* other) {
        return other->vram.at(card.id) < *bytes;
      };
      slice->processes.insert(
          std::find_if(slice->processes.begin(), slice->processes.end(), is_smaller), &process);
    }
  }
  SumSharedSlices(slices);
  return slices;
}

}  // namespace amvgpu
