#include "daemon/enforcement/dmem_keeper.h"

#include "base/collections.h"

namespace amvgpu {

DmemKeeper::DmemKeeper(DmemOptions options, std::string cgroup_root,
                       const InventoryMonitor& inventory, GrantStore& store, kube::Events& events)
    : options_(options),
      cgroup_root_(std::move(cgroup_root)),
      inventory_(inventory),
      store_(store),
      events_(events) {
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
      options_.enabled ? ReadDmemCapacity(cgroup_root_) : Unavailable("--dmem-backend is off");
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
  return PlanFor({.containers = {container}}, inventory).caps;
}

bool DmemKeeper::Holds(const Grant& grant) const {
  const bool covers_all = PlanFor(grant).covers_all;
  const MutexLock lock(mutex_);
  return covers_all && !failed_.contains(grant.pod_uid);
}

std::string DmemKeeper::WhyNone() const {
  const MutexLock lock(mutex_);
  return Message(capacity_->status());
}

void DmemKeeper::Cap(const Grant& grant) {
  ReadCapacity();
  if (!PlanFor(grant).caps.empty()) Apply(grant, FindPodCgroups(cgroup_root_));
}

void DmemKeeper::Apply(const Grant& grant, const PodCgroups& cgroups) {
  const std::string& pod_uid = grant.pod_uid;
  const std::string* const cgroup = Find(cgroups, pod_uid);
  const Status status = cgroup == nullptr
                            ? Unavailable("the pod has no cgroup under --cgroup-root")
                            : ApplyDmemCaps(cgroup_root_, *cgroup, PlanFor(grant).caps);
  if (cgroup != nullptr && !status.ok() && !Exists(*cgroup)) return;  // the pod has just ended
  MutexLock lock(mutex_);
  const bool is_news = status.ok() ? failed_.erase(pod_uid) > 0 : failed_.insert(pod_uid).second;
  lock.unlock();
  if (!is_news) return;
  if (!status.ok())
    events_.WarnPod(grant.pod, pod_uid, "GPUCapNotApplied",
                    "this pod has no dmem cap, so the kernel does not limit its GPU memory: " +
                        Message(status));
  changed_.Notify();
}

void DmemKeeper::Restore() {
  ReadCapacity();
  StatusOr<Grants> grants = store_.Snapshot(kube::Soon());
  if (!grants.ok()) return;
  MutexLock lock(mutex_);
  std::erase_if(failed_, [&](const std::string& uid) { return !grants->contains(uid); });
  lock.unlock();
  std::erase_if(*grants, [&](const auto& entry) {
    return !entry.second.started || PlanFor(entry.second).caps.empty();
  });
  if (grants->empty()) return;
  const ShortageWatch shortage;
  const PodCgroups cgroups = FindPodCgroups(cgroup_root_);
  if (shortage.happened()) return;
  for (const auto& [uid, grant] : *grants) {
    if (cgroups.contains(uid)) Apply(grant, cgroups);
  }
}

}  // namespace amvgpu
