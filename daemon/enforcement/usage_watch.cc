#include "daemon/enforcement/usage_watch.h"

namespace amvgpu {

UsageWatch::UsageWatch(const HardwareSources& sources, const std::string& cgroup_root,
                       const InventoryMonitor& inventory, const HolderLister& holders,
                       SliceWatch* slices, kube::Events& events)
    : events_(events), meter_(sources, cgroup_root) {
  worker_.Start([this, &inventory, &holders, slices](const std::stop_token&) {
    const std::shared_ptr<const Inventory> current = inventory.inventory();
    if (const StatusOr<ContainerShares> shares = holders.Take(*current); shares.ok()) {
      pods_with_gpus_.clear();
      for (const ContainerShare& share : *shares) pods_with_gpus_.insert(share.pod_uid);
    }
    std::vector<GpuProcess> now = meter_.Measure(GpusOf(*current), pods_with_gpus_);
    ReportOutsiders(now, *current);
    if (slices != nullptr) slices->Judge(now, *current);
    const MutexLock lock(mutex_);
    processes_ = std::move(now);
    return std::chrono::seconds(2);
  });
}

std::vector<GpuProcess> UsageWatch::processes() const {
  const MutexLock lock(mutex_);
  return processes_;
}

void UsageWatch::ReportOutsiders(const std::vector<GpuProcess>& processes,
                                 const Inventory& inventory) {
  std::set<std::pair<int, std::string>> outsiders;
  for (const GpuProcess& process : processes) {
    if (!process.owner.pod_uid.empty()) continue;
    for (const auto& [id, used] : process.vram) {
      if (reported_.contains(*outsiders.emplace(process.pid, id).first)) continue;
      events_.WarnNode("UnbookedGPUUse", fmt::format("{} is in no pod and holds {} MiB of GPU {}, "
                                                     "which the scheduler counts as free; stop it, "
                                                     "or set dp.reservedMemory or dp.excludeGPUs",
                                                     process.Describe(), ToWholeMiB(used).count,
                                                     FindById(inventory, id)->info.address));
    }
  }
  reported_ = std::move(outsiders);
}

}  // namespace amvgpu
