#include "daemon/allocation/recover.h"

#include "api/booking.h"
#include "base/collections.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/allocation/decide.h"
#include "daemon/allocation/setup.h"
#include "hook/libamvgpu/formats.h"

namespace amvgpu {
namespace {

std::string MountedAt(const Setup& setup, const char* container_path) {
  const Setup::Mount* const mount =
      FindBy(setup.mounts, &Setup::Mount::container_path, container_path);
  return mount == nullptr ? "" : mount->host_path;
}

// From such as "0:0-71;1:8-79", whose numbers are positions in `devices`.
bool RestoreMasks(const Setup& stored, const Devices& devices, ContainerGrant& container) {
  for (const std::string& item : SplitList(ValueOf(stored.environment, kMaskVariable), ';')) {
    const std::vector<std::string_view> sides = Split(item, ':');
    const size_t position = ParseNumber<size_t>(sides.front()).value_or(devices.size());
    if (position >= devices.size()) return false;
    const Device& card = devices[position]->info;
    const StatusOr<CuSet> cus = ParseCuList(sides.back(), card.cus);
    if (!cus.ok()) return false;
    FindBy(container.cards, &DeviceGrant::id, card.id)->cus = *cus;
  }
  return true;
}

}  // namespace

std::optional<Grant> RecoverGrant(const Pod& pod, const Checkpoint& checkpoint,
                                  const Inventory& inventory, const StateLayout& state) {
  const StatusOr<Allocations> allocations = ReadAllocations(pod);
  StatusOr<Grant> grant =
      allocations.ok() ? DecideGrant(pod, *allocations, inventory, {}) : allocations.status();
  if (!grant.ok()) return std::nullopt;
  for (ContainerGrant& container : grant->containers) {
    if (container.whole) continue;
    const CheckpointEntry* const entry = FindIf(checkpoint, [&](const CheckpointEntry& it) {
      return it.pod_uid == pod.uid && it.container == container.name;
    });
    const StatusOr<Devices> devices = DevicesOf(container, inventory);
    if (entry == nullptr || !devices.ok() ||
        MountedAt(entry->setup, hook::kLimitsPath) != state.Limits(pod.uid, container.name) ||
        !RestoreMasks(entry->setup, *devices, container))
      return std::nullopt;
    grant->hook = BaseName(MountedAt(entry->setup, hook::kLibraryPath));
    // PreStartContainer makes the ledger, once it has found room.
    grant->started = grant->started || Exists(state.Ledger(pod.uid, container.name));
  }
  for (const Container& container : pod.containers)
    grant->started = grant->started || !container.runtime_id.empty();
  return IsSafeName(grant->hook) ? std::optional(*std::move(grant)) : std::nullopt;
}

void RecoverGrants(const std::vector<Pod>& pods, const Checkpoint& checkpoint,
                   const Inventory& inventory, const StateLayout& state,
                   GrantStore::Access& access) {
  for (const Pod& pod : pods) {
    if (pod.finished() || access.grants().contains(pod.uid) || !HasDevices(checkpoint, pod.uid))
      continue;
    std::optional<Grant> grant = RecoverGrant(pod, checkpoint, inventory, state);
    if (grant && access.Add(*std::move(grant)).ok())
      log::Warning("rebuilt the lost grant of {} from kubelet's checkpoint", pod.name.Text());
  }
}

}  // namespace amvgpu
