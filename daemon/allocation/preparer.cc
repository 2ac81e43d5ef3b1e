#include "daemon/allocation/preparer.h"

#include "api/booking.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/repairing_files.h"
#include "base/text.h"
#include "daemon/allocation/claims.h"
#include "daemon/allocation/decide.h"
#include "daemon/allocation/foreign.h"
#include "daemon/allocation/node_access.h"
#include "daemon/allocation/recover.h"
#include "daemon/allocation/selinux.h"
#include "daemon/allocation/vram_totals.h"

namespace amvgpu {
namespace {

std::string Describe(const ContainerGrant& container) {
  std::vector<std::string> cards;
  cards.reserve(container.cards.size());
  for (const DeviceGrant& card : container.cards) {
    cards.push_back(fmt::format("{} MiB and CUs {} of {}", card.memory.count,
                                card.cus.any() ? FormatCuList(card.cus) : "shared", card.id));
  }
  return Join(cards, "; ");
}

// Leaves out the pods that have ended, unless all have.
Checkpoint WhichMayStart(const Checkpoint& entries, const Grants& grants,
                         const std::vector<Pod>& pods) {
  Checkpoint live = entries;
  std::erase_if(live, [&](const CheckpointEntry& entry) {
    const Pod* const pod = FindBy(pods, &Pod::uid, entry.pod_uid);
    return pod == nullptr ? !grants.contains(entry.pod_uid) : pod->finished();
  });
  return live.empty() ? entries : live;
}

StatusOr<Grant> Decide(const Pod& pod, const Grants& grants, const NodeFacts& facts) {
  const bool is_booked = !ValueOf(pod.annotations, names::kAllocated).empty();
  if (!is_booked && facts.mode == Mode::kCoordinator) {
    return WithReason(
        Invalid("amvgpu's scheduler did not place this pod, so no GPU is booked for it. Leave "
                "spec.nodeName unset; where the webhook is off, as in kube-system, also set "
                "spec.schedulerName to amvgpu's"),
        reasons::kNotBooked);
  }
  RETURN_IF_ERROR(ReadVisibleDevicesEnv(pod).status());
  const Holders holders = ListHolders(grants, facts);
  const StatusOr<Allocations> allocations =
      is_booked ? ReadAllocations(pod) : PlaceHere(pod, facts.inventory, holders);
  if (!allocations.ok())
    return is_booked ? WithReason(allocations.status(), reasons::kInvalidBooking)
                     : allocations.status();
  ASSIGN_OR_RETURN(Grant grant, DecideGrant(pod, *allocations, facts.inventory, holders));
  if (!is_booked) grant.placed_here = EncodeBooking(*allocations);
  return grant;
}

StatusOr<const Grant*> FindOrDecide(const Pod& pod, const NodeFacts& facts,
                                    const StateLayout& state, GrantStore::Access& access) {
  RecoverGrants(facts.pods, facts.checkpoint, facts.inventory, state, access);
  if (const Grant* const grant = Find(access.grants(), pod.uid)) return grant;
  ASSIGN_OR_RETURN(Grant decided, Decide(pod, access.grants(), facts));
  return access.Add(std::move(decided));
}

// The device plugin withdraws from kubelet instead.
Status CheckOffered(const Devices& devices) {
  for (const OfferedDevice* device : devices) {
    if (!device->takes_pods)
      return Unavailable(
          "this node does not offer GPU {} at the moment; kubectl amvgpu doctor "
          "says why",
          device->info.address);
  }
  return OkStatus();
}

}  // namespace

StatusOr<Setup> Preparer::Prepare(const Owner& owner, const NodeFacts& facts, Deadline deadline) {
  const auto& [pod, container] = owner;
  ASSIGN_OR_RETURN(GrantStore::Access access, store_.Lock(deadline));
  ASSIGN_OR_RETURN(const Grant* const grant, FindOrDecide(pod, facts, store_.layout(), access));
  const ContainerGrant* const granted =
      FindBy(grant->containers, &ContainerGrant::name, container.name);
  if (granted == nullptr) return Invalid("container {} was granted no GPU", container.name);
  ASSIGN_OR_RETURN(const Devices devices, DevicesOf(*granted, facts.inventory));
  log::Info("granted {} container {}: {}", pod.name.Text(), container.name, Describe(*granted));
  Advise(owner, *grant, devices);
  // Activate does this again. But after a rollback, 0.2.0 would start the container without them.
  WriteVramTotals(*grant, *granted, facts.inventory, access).IgnoreError();
  return SetupForGrant(*grant, *granted, devices, facts.inventory,
                       {.state = store_.layout(),
                        .use_cdi = options_.use_cdi,
                        .mount_preload_list = WantsPreloadList(pod),
                        .hip_log_level = options_.hip_log_level,
                        .sysfs_root = options_.sysfs_root});
}

StatusOr<Grant> Preparer::GrantPod(const Pod& pod, const NodeFacts& facts,
                                   GrantStore::Access& access) {
  const bool is_new = !access.grants().contains(pod.uid);
  ASSIGN_OR_RETURN(const Grant* const grant, FindOrDecide(pod, facts, store_.layout(), access));
  if (is_new) {
    for (const ContainerGrant& slice : grant->containers)
      log::Info("granted {} container {}: {}", pod.name.Text(), slice.name, Describe(slice));
    WarnOfSharedCus(*grant);
  }
  return *grant;
}

StatusOr<std::vector<Setup>> Preparer::ActivatePod(const Grant& grant, const NodeFacts& facts,
                                                   Ledgers ledgers,
                                                   GrantStore::Access& access) const {
  if (!grant.started)
    RETURN_IF_ERROR(CheckRoom(grant, ListHolders(access.grants(), facts), facts.inventory));
  const Grant files = WithFileNames(WithSharersPreloads(grant, access.grants()));
  std::vector<Setup> setups;
  for (const ContainerGrant& slice : files.containers) {
    ASSIGN_OR_RETURN(const Devices devices, DevicesOf(slice, facts.inventory));
    RETURN_IF_ERROR(CheckHealthy(devices));
    if (!grant.started) RETURN_IF_ERROR(CheckOffered(devices));
    RETURN_IF_ERROR(WriteMountedFiles(files, slice, facts.inventory, ledgers, access));
    setups.push_back(SetupForGrant(files, slice, devices, facts.inventory,
                                   {.state = store_.FilesOf(files),
                                    .mount_preload_list = !grant.skips_preload_list,
                                    .hip_log_level = options_.hip_log_level,
                                    .sysfs_root = options_.sysfs_root}));
  }
  if (!grant.started) access.MarkStarted(grant.pod_uid);
  return setups;
}

void Preparer::WarnOfSharedCus(const Grant& grant) const {
  if (grant.shares_cus) {
    events_.WarnPod(grant.pod, grant.pod_uid, "GPUCoresShared",
                    "no whole unit of CUs was free, so this pod shares the least used one; "
                    "bookings smaller than the card's cuUnit cause this");
  }
}

void Preparer::Advise(const Owner& owner, const Grant& grant, const Devices& devices) const {
  WarnOfSharedCus(grant);
  const std::string advice = AdviseOnGroups(owner.container, devices, options_.dev_root);
  if (!advice.empty()) events_.WarnPod(grant.pod, grant.pod_uid, "GPUGroupMissing", advice);
}

StatusOr<Grants> Preparer::Activate(const Checkpoint& containers, const NodeFacts& facts,
                                    bool knows_pods, Deadline deadline) {
  ASSIGN_OR_RETURN(GrantStore::Access access, store_.Lock(deadline));
  RecoverGrants(facts.pods, facts.checkpoint, facts.inventory, store_.layout(), access);
  Grants ready;
  for (const CheckpointEntry& entry : WhichMayStart(containers, access.grants(), facts.pods)) {
    if (entry.setup.refuses())
      return WithReason(Invalid("amvgpu has refused this pod: {}. Fix that, and delete the pod",
                                entry.setup.refusal()),
                        reasons::kPodRefused);
    const Grant* const grant = Find(access.grants(), entry.pod_uid);
    if (!knows_pods && (grant == nullptr || !grant->started))
      return Error(StatusCode::kResourceExhausted,
                   "cannot tell yet whether the GPU has room: the API server has not listed this "
                   "node's pods");
    if (grant != nullptr && !grant->started)
      RETURN_IF_ERROR(CheckRoom(*grant, ListHolders(access.grants(), facts), facts.inventory));
    const ContainerGrant* const container =
        grant == nullptr ? nullptr
                         : FindBy(grant->containers, &ContainerGrant::name, entry.container);
    if (container == nullptr) {
      RETURN_IF_ERROR(CheckUnrecorded(entry, facts));
      continue;
    }
    ASSIGN_OR_RETURN(const Devices devices, DevicesOf(*container, facts.inventory));
    RETURN_IF_ERROR(CheckStoredSetup(entry.setup, devices));
    RETURN_IF_ERROR(
        WriteMountedFiles(*grant, *container, facts.inventory, Ledgers::kRenew, access));
    ready.emplace(grant->pod_uid, *grant);
  }
  for (const auto& [uid, grant] : ready) access.MarkStarted(uid);
  return ready;
}

// Another plugin's container restarts with that plugin's answer and files. One of ours would find
// its limits gone, and run without them.
Status Preparer::CheckUnrecorded(const CheckpointEntry& entry, const NodeFacts& facts) const {
  for (const Setup::Mount& mount : entry.setup.mounts) {
    if (mount.host_path.starts_with(store_.layout().Pods())) {
      return WithReason(Unavailable("this pod's grant in {} is lost or damaged; delete the pod",
                                    store_.layout().Pod(entry.pod_uid)),
                        reasons::kGrantLost);
    }
  }
  const Pod* const pod = FindBy(facts.pods, &Pod::uid, entry.pod_uid);
  return pod == nullptr ? OkStatus() : CheckForeignSetup(entry, *pod, facts.inventory);
}

Status Preparer::WriteMountedFiles(const Grant& grant, const ContainerGrant& container,
                                   const Inventory& inventory, Ledgers ledgers,
                                   const GrantStore::Access& access) const {
  if (container.whole) {
    if (!container.preloads_hook) return OkStatus();
    RETURN_IF_ERROR(access.PrepareHook(grant));
    return LabelForContainers({store_.FilesOf(grant).Hook(grant.hook)}, options_.sysfs_root);
  }
  ASSIGN_OR_RETURN(const Devices devices, DevicesOf(container, inventory));
  RETURN_IF_ERROR(ledgers == Ledgers::kRenew ? WriteHookFiles(grant, container, devices, access)
                                             : RestoreHookFiles(grant, container, devices, access));
  return WriteVramTotals(grant, container, inventory, access);
}

Status Preparer::WriteVramTotals(const Grant& grant, const ContainerGrant& container,
                                 const Inventory& inventory,
                                 const GrantStore::Access& access) const {
  std::vector<std::string> files;
  for (const VramTotal& total : VramTotalsOf(grant, container, inventory, store_.FilesOf(grant))) {
    RETURN_IF_ERROR(access.WriteInPlace(total.file, total.Text()));
    // From then on, SliceWatch keeps it.
    if (ReadRegularFile(total.file_of_use).value_or("").size() != total.TextOfUse({}).size())
      RETURN_IF_ERROR(access.WriteInPlace(total.file_of_use, total.TextOfUse({})));
    files.insert(files.end(), {total.file, total.file_of_use});
  }
  return LabelForContainers(files, options_.sysfs_root);
}

Status Preparer::WriteHookFiles(const Grant& grant, const ContainerGrant& container,
                                const Devices& devices, const GrantStore::Access& access) const {
  RETURN_IF_ERROR(
      access.PrepareFiles(grant, container.name, LimitsFile(grant, container, devices)));
  const StateLayout& state = store_.FilesOf(grant);
  return LabelForContainers(
      {state.Hook(grant.hook), state.PreloadList(), state.Limits(grant.pod_uid, container.name),
       state.Ledger(grant.pod_uid, container.name)},
      options_.sysfs_root);
}

// Leaves the ledger, in which running containers count.
Status Preparer::RestoreHookFiles(const Grant& grant, const ContainerGrant& container,
                                  const Devices& devices, const GrantStore::Access& access) const {
  const StateLayout& state = store_.FilesOf(grant);
  if (!IsRegularFile(state.Ledger(grant.pod_uid, container.name)))
    return WriteHookFiles(grant, container, devices, access);
  if (!IsRegularFile(state.Hook(grant.hook)) || !IsRegularFile(state.PreloadList())) {
    // The store writes those two only along with a ledger. No container's name has a dot.
    ContainerGrant spare = container;
    spare.name += ".spare";
    RETURN_IF_ERROR(WriteHookFiles(grant, spare, devices, access));
    RETURN_IF_ERROR(RemoveTree(state.Limits(grant.pod_uid, spare.name)));
    RETURN_IF_ERROR(RemoveTree(state.Ledger(grant.pod_uid, spare.name)));
  }
  const std::string path = state.Limits(grant.pod_uid, container.name);
  const std::string limits = LimitsFile(grant, container, devices);
  if (ReadRegularFile(path).value_or("") == limits) return OkStatus();
  RETURN_IF_ERROR(access.WriteInPlace(path, limits));
  return LabelForContainers({path}, options_.sysfs_root);
}

Status Preparer::RestoreLimits(const Inventory& inventory, const GrantStore::Access& access) const {
  Status status;
  for (const auto& [uid, grant] : access.grants()) {
    if (!grant.started || !grant.claim_id.empty()) continue;
    for (const ContainerGrant& container : grant.containers) {
      const StatusOr<Devices> devices = DevicesOf(container, inventory);
      if (container.whole || !devices.ok()) continue;
      const std::string limits = LimitsFile(grant, container, *devices);
      const std::string path = store_.layout().Limits(uid, container.name);
      const std::string present = ReadRegularFile(path).value_or(limits);
      if (present != limits && limits.starts_with(present))
        status.Update(access.WriteInPlace(path, limits));
    }
  }
  return status;
}

Status Preparer::UpdateLimits(const Grant& grant, const Inventory& inventory,
                              const GrantStore::Access& access) const {
  const StateLayout& state = store_.FilesOf(grant);
  for (const ContainerGrant& container : grant.containers) {
    const std::string path = state.Limits(grant.pod_uid, container.name);
    if (container.whole || !IsRegularFile(path)) continue;  // its start will write it
    ASSIGN_OR_RETURN(const Devices devices, DevicesOf(container, inventory));
    const std::string limits = LimitsFile(grant, container, devices);
    if (ReadRegularFile(path).value_or("") == limits) continue;
    RETURN_IF_ERROR(WriteVramTotals(grant, container, inventory, access));
    RETURN_IF_ERROR(access.WriteInPlace(path, limits));
  }
  return OkStatus();
}

Status Preparer::Unprepare(const std::vector<std::string>& pod_uids, Deadline deadline) {
  ASSIGN_OR_RETURN(GrantStore::Access access, store_.Lock(deadline));
  Status outcome;
  for (const std::string& uid : pod_uids) {
    if (const Grant* const grant = Find(access.grants(), uid))
      log::Info("released {}", grant->pod.Text());
    outcome.Update(RemoveGrant(uid, access));
  }
  access.RemoveUnusedHooks();
  return outcome;
}

}  // namespace amvgpu
