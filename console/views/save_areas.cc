#include "console/views/save_areas.h"

#include "api/names.h"
#include "base/collections.h"

namespace amvgpu::console {
namespace {

// A user who may not see the plugin's pod gets the default.
bool KeepsSaveAreasInVram(const ClusterView& cluster, const std::string& node) {
  return FindIf(OwnPods(cluster, "plugin"), [&](const PodView* it) {
           return it->node == node && FlagOf(*it, "queue-save-areas") == "vram";
         }) != nullptr;
}

// A container that has all of its devices gets no hook, and the driver keeps its areas in VRAM.
bool MayBeSlice(const DeviceShare& share, const Device* device) {
  return device == nullptr || MemoryOf(share, device) != device->memory ||
         (share.cus != Cus{} && share.cus != device->cus);
}

}  // namespace

// As kfd_queue_ctx_save_restore_size in Linux 7.3 has it, but for the rounding to pages.
std::optional<MiB> SaveAreaOn(const Device& device) {
  constexpr int kNewestKnown = 120501;
  const int gfx = device.facts.gfx_version;
  if (gfx < 90000 || gfx > kNewestKnown) return std::nullopt;
  const bool is_gfx125 = gfx >= 120500;
  const bool is_instinct = gfx == 90008 || gfx == 90010 || (gfx >= 90400 && gfx <= 90500);
  const bool is_large_rdna = Contains(std::array{110000, 110001, 110501, 120000, 120001}, gfx);
  const int vector_kib = is_instinct || is_gfx125 ? 512 : is_large_rdna ? 384 : 256;
  const int shared_kib = is_gfx125 ? 320 : gfx == 90500 ? 160 : 64;
  const int other_kib = is_gfx125 ? 32 + 32 : 16 + 4;  // scalar and hardware registers
  const int waves = is_gfx125 ? 64 : gfx >= 100100 ? 32 : 40;
  const int bytes_per_wave = (gfx >= 100100 ? 12 : 8) + 32;  // control stack and debugger
  const Bytes size{device.cus.count *
                   ((vector_kib + shared_kib + other_kib) * 1024 + waves * bytes_per_wave)};
  return ToWholeMiB(size + Bytes{ToBytes(MiB{1}).count / 2});
}

std::optional<SaveAreaKill> FindSaveAreaKill(const ClusterView& cluster, const PodView& pod) {
  if (pod.out_of_memory.empty() || ValueOf(pod.annotations, names::kEnforcedBy) == "whole-gpu" ||
      KeepsSaveAreasInVram(cluster, pod.node))
    return std::nullopt;
  // PodView has none for a pod that has ended.
  const Allocations allocations =
      DecodeAllocations(ValueOf(pod.annotations, names::kAllocated), pod).value_or(Allocations());
  const NodeView* const node = Find(cluster.nodes, pod.node);
  for (const std::string& container : pod.out_of_memory) {
    SaveAreaKill kill{container};
    bool is_slice = false;
    // A container's claims have further entries of its name.
    for (size_t i = 0; i < allocations.size() && i < pod.containers.size(); ++i) {
      if (pod.containers[i].name != container) continue;
      for (const DeviceShare& share : allocations[i].shares) {
        const Device* const device =
            node == nullptr ? nullptr : FindBy(node->offer.devices, &Device::id, share.id);
        const std::optional<MiB> size = device == nullptr ? std::nullopt : SaveAreaOn(*device);
        if (size > kill.per_queue) kill = {container, device->type, size};
        is_slice = is_slice || MayBeSlice(share, device);
      }
    }
    if (is_slice) return kill;
  }
  return std::nullopt;
}

}  // namespace amvgpu::console
