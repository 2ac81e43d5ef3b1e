#include "daemon/enforcement/dmem_keeper.h"

#include "base/collections.h"
#include "base/files.h"
#include "daemon/allocation/exclusive_grants.h"
#include "hardware/gpu_processes.h"

namespace amvgpu {
namespace {

DmemSizes HeldOnCappedCards(const std::string& pod_uid, const DmemSizes& caps,
                            const std::vector<GpuProcess>& processes, const Inventory& inventory) {
  DmemSizes held;
  for (const GpuProcess& process : processes) {
    if (process.owner.pod_uid != pod_uid) continue;
    for (const auto& [id, size] : process.vram) {
      const std::string& address = FindById(inventory, id)->gpu.address;
      if (caps.contains(address)) held[address] += size;
    }
  }
  return held;
}

}  // namespace

DmemKeeper::DmemKeeper(DmemOptions options, Sources sources, const InventoryMonitor& inventory,
                       kube::Events& events)
    : options_(options), sources_(std::move(sources)), inventory_(inventory), events_(events) {
  ReadCapacity();
  worker_.Start([this](const std::stop_token&) {
    Restore();
    return std::chrono::seconds(10);
  });
}

// Again and again, because a driver that loads late brings its regions with it.
void DmemKeeper::ReadCapacity() {
  const ShortageWatch shortage;
  const StatusOr<DmemSizes> capacity =
      options_.enabled ? ReadDmemCapacity(cgroup_root()) : Unavailable("--dmem-backend is off");
  {
    const MutexLock lock(mutex_);
    if ((capacity_ && shortage.happened()) || std::exchange(capacity_, capacity) == capacity)
      return;
  }
  log::Info("{}", capacity.ok() ? fmt::format("dmem caps {} cards", capacity->size())
                                : "no dmem caps: " + Message(capacity.status()));
  changed_.Notify();
}

DmemPlan DmemKeeper::PlanFor(const Grant& grant) const {
  return PlanFor(grant, *inventory_.inventory());
}

DmemPlan DmemKeeper::PlanFor(const Grant& grant, const Inventory& inventory) const {
  const MutexLock lock(mutex_);
  return PlanDmemCaps(grant, inventory, capacity_->value_or(DmemSizes()), options_.headroom);
}

DmemSizes DmemKeeper::CapsOf(const ContainerGrant& container, const Inventory& inventory) const {
  return PlanFor({.containers = {WithWidestBurst(container)}}, inventory).caps;
}

bool DmemKeeper::Holds(const Grant& grant) const {
  const bool covers_all = PlanFor(grant).covers_all;
  const MutexLock lock(mutex_);
  const CapState* const cap = Find(caps_, grant.pod_uid);
  return covers_all && (cap == nullptr || (!cap->failed && !cap->misses_memory));
}

std::string DmemKeeper::WhyNone() const {
  const MutexLock lock(mutex_);
  return Message(capacity_->status());
}

void DmemKeeper::Cap(const Grant& grant) {
  ReadCapacity();
  if (!PlanFor(grant).caps.empty())
    Apply(grant, FindPodCgroups(cgroup_root()), /*starts_now=*/true);
}

void DmemKeeper::Follow(const Grant& grant, const PodCgroups& cgroups) {
  const MutexLock restoring(restoring_);
  if (cgroups.contains(grant.pod_uid) && !PlanFor(grant).caps.empty())
    Apply(grant, cgroups, /*starts_now=*/!grant.started);
}

// The CDI hook has capped each container as it started.
Status DmemKeeper::ApplyToContainers(const Grant& grant, const std::string& pod_cgroup) const {
  const auto has_ceiling = [](const ContainerGrant& it) {
    return std::ranges::any_of(it.cards,
                               [](const DeviceGrant& card) { return card.ceiling > MiB{}; });
  };
  if (grant.claim_id.empty() || sources_.watcher == nullptr ||
      (grant.resize_revision == 0 && std::ranges::none_of(grant.containers, has_ceiling)))
    return OkStatus();
  const std::optional<Pod> pod = sources_.watcher->FindPod(grant.pod_uid);
  if (!pod) return OkStatus();
  Status status;
  for (const std::string& name : ListFolder(pod_cgroup)) {
    for (const Container& container : pod->containers) {
      const ContainerGrant* const slice =
          FindBy(grant.containers, &ContainerGrant::name, container.name);
      if (slice == nullptr || container.runtime_id.empty() ||
          name.find(container.runtime_id) == std::string::npos)
        continue;
      const std::string cgroup = fmt::format("{}/{}", pod_cgroup, name);
      const Status applied =
          ApplyDmemCaps(cgroup_root(), cgroup, CapsOf(*slice, *inventory_.inventory()));
      if (Exists(cgroup)) status.Update(applied);
    }
  }
  return status;
}

void DmemKeeper::CapExclusive(const std::string& pod_uid) {
  const Grants grants = ListExclusive();
  if (const Grant* const grant = Find(grants, pod_uid)) Cap(*grant);
}

Grants DmemKeeper::ListExclusive() const {
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory();
  if (std::ranges::none_of(*inventory,
                           [](const OfferedDevice& it) { return it.gpu.is_partition(); }))
    return {};
  std::vector<Pod> pods;
  if (sources_.watcher != nullptr) pods = *sources_.watcher->pods_or_none();
  return GrantsOfExclusivePartitions(sources_.read_checkpoint().value_or(Checkpoint()), *inventory,
                                     pods);
}

// Nothing if the grants cannot be read at the moment.
std::optional<Grants> DmemKeeper::ListGrants() const {
  StatusOr<Grants> grants =
      sources_.store == nullptr ? Grants() : sources_.store->Snapshot(kube::Soon());
  if (!grants.ok()) return std::nullopt;
  // In hami mode, one pod can have slices of undivided cards beside such partitions.
  for (const auto& [uid, exclusive] : ListExclusive()) {
    if (const auto [it, is_new] = grants->emplace(uid, exclusive); !is_new)
      it->second.containers.push_back(exclusive.containers.front());
  }
  return *std::move(grants);
}

void DmemKeeper::Apply(const Grant& grant, const PodCgroups& cgroups, bool starts_now) {
  const std::string* const cgroup = Find(cgroups, grant.pod_uid);
  const DmemSizes caps = PlanFor(grant).caps;
  const bool had_caps = cgroup != nullptr && HasDmemCaps(*cgroup, caps);
  Status status = cgroup == nullptr ? Unavailable("the pod has no cgroup under --cgroup-root")
                                    : ApplyDmemCaps(cgroup_root(), *cgroup, caps);
  if (status.ok()) status = ApplyToContainers(grant, *cgroup);
  if (cgroup != nullptr && !status.ok() && !Exists(*cgroup)) return;  // the pod has just ended
  {
    const MutexLock lock(mutex_);
    const auto [it, is_new] = caps_.try_emplace(grant.pod_uid);
    // Of a pod that was running before this process, we cannot know when it got its cap.
    if (is_new ? !starts_now : !had_caps) it->second.may_be_late = true;
  }
  Record(grant, &CapState::failed, status,
         "this pod has no dmem cap, so the kernel does not limit its GPU memory");
}

void DmemKeeper::CheckLateCaps(const Grants& grants, const PodCgroups& cgroups) {
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory();
  std::optional<std::vector<GpuProcess>> processes;
  for (const auto& [uid, grant] : grants) {
    if (const MutexLock lock(mutex_); !cgroups.contains(uid) || !caps_[uid].may_be_late) continue;
    if (!processes) processes = ListGpuProcesses(sources_.hardware, GpusOf(*inventory), {});
    const Status status = CheckDmemCharges(
        cgroups.at(uid), HeldOnCappedCards(uid, PlanFor(grant).caps, *processes, *inventory));
    Record(grant, &CapState::misses_memory, status, "this pod can exceed its dmem cap");
    const MutexLock lock(mutex_);
    caps_[uid].may_be_late = !status.ok();
  }
}

void DmemKeeper::Record(const Grant& grant, bool CapState::* problem, const Status& status,
                        const char* consequence) {
  if (const MutexLock lock(mutex_);
      std::exchange(caps_[grant.pod_uid].*problem, !status.ok()) == !status.ok())
    return;
  if (!status.ok()) {
    const std::string message = fmt::format("{}: {}", consequence, Message(status));
    if (grant.pod.name.empty()) {
      log::Warning("pod {}: {}", grant.pod_uid, message);
    } else {
      events_.WarnPod(grant.pod, grant.pod_uid, "GPUCapNotApplied", message);
    }
  }
  changed_.Notify();
}

void DmemKeeper::Restore() {
  ReadCapacity();
  MutexLock restoring(restoring_);
  std::optional<Grants> grants = ListGrants();
  if (!grants) return;
  MutexLock lock(mutex_);
  std::erase_if(caps_, [&](const auto& entry) { return !grants->contains(entry.first); });
  lock.unlock();
  std::erase_if(*grants, [&](const auto& entry) {
    return !entry.second.started || PlanFor(entry.second).caps.empty();
  });
  if (grants->empty()) return;
  const ShortageWatch shortage;
  const PodCgroups cgroups = FindPodCgroups(cgroup_root());
  if (shortage.happened()) return;
  for (const auto& [uid, grant] : *grants) {
    if (cgroups.contains(uid)) Apply(grant, cgroups, /*starts_now=*/false);
  }
  restoring.unlock();
  CheckLateCaps(*grants, cgroups);
}

}  // namespace amvgpu
