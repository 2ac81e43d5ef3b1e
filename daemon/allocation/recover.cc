#include "daemon/allocation/recover.h"

#include <limits>

#include "api/booking.h"
#include "base/collections.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/allocation/claims.h"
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

// A holder of all CUs but the pod's reported ones, so that DecideGrant picks those again.
Holder HolderOfOtherCus(const Pod& pod, const Inventory& inventory) {
  Holder others;
  for (const OfferedDevice& device : inventory) {
    if (const CuSet own = ReportedCus(pod, device.info.id); own.any())
      others.cus[device.info.id] = ~own;
  }
  return others;
}

// The cards are those of `shared`, and the names and preloads are the pod's own.
Grant JoinGrant(const Grant& own, Grant shared) {
  shared.pod_uid = own.pod_uid;
  shared.pod = own.pod;
  const bool is_alike = shared.containers.size() == own.containers.size();
  for (size_t i = 0; i < shared.containers.size(); ++i) {
    if (is_alike) shared.containers[i].name = own.containers[i].name;
    shared.containers[i].preloads_hook = is_alike && own.containers[i].preloads_hook;
  }
  return shared;
}

// A pod that states its CUs goes first, so that no other takes them.
void RecoverClaimGrants(const NodeFacts& facts, GrantStore::Access& access) {
  for (const bool must_state_cus : {true, false}) {
    for (const Pod& pod : facts.pods) {
      if (!IsByClaim(pod) || pod.finished() || access.grants().contains(pod.uid) ||
          (must_state_cus && !pod.annotations.contains(names::kAllocatedCus)))
        continue;
      std::optional<Grant> grant = RecoverClaimGrant(pod, access.grants(), facts);
      if (!grant) continue;
      const bool joins = FindByClaimId(access.grants(), grant->claim_id) != nullptr;
      if (!access.Add(*std::move(grant)).ok()) continue;
      if (joins) {
        log::Info("{} shares the grant of another pod with the same claims", pod.name.Text());
      } else {
        log::Warning("rebuilt the lost grant of {} from its annotations", pod.name.Text());
      }
    }
  }
}

}  // namespace

std::optional<Grant> RecoverClaimGrant(const Pod& pod, const Grants& grants,
                                       const NodeFacts& facts) {
  const Grant* const shared = FindByClaimId(grants, ClaimIdOf(pod));
  if (shared == nullptr && !WasPrepared(pod)) return std::nullopt;
  const StatusOr<Allocations> allocations = ReadAllocations(pod);
  if (!allocations.ok()) return std::nullopt;
  const Holders holders = ListHolders(grants, facts);
  StatusOr<Grant> grant = DecideGrant(pod, *allocations, facts.inventory, holders);
  if (!grant.ok()) return std::nullopt;
  if (shared != nullptr) return JoinGrant(*grant, *shared);

  if (const Holder others = HolderOfOtherCus(pod, facts.inventory); !others.cus.empty()) {
    Grant reported = DecideGrant(pod, *allocations, facts.inventory, {others}).value_or(*grant);
    // A pod that has not run is free to take other CUs, if the reported ones are in use.
    reported.sequence = std::numeric_limits<std::int64_t>::max();
    if (HasRun(pod) || CheckRoom(reported, holders, facts.inventory).ok())
      grant->containers = std::move(reported.containers);
  }
  grant->started = HasRun(pod);
  return *std::move(grant);
}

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
  AdoptResizeReport(pod, *grant);  // kubelet has only the first masks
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
  RecoverClaimGrants({inventory, pods, checkpoint}, access);
}

}  // namespace amvgpu
