#include "daemon/enforcement/usage_watch.h"

#include "base/collections.h"
#include "base/repairing_files.h"
#include "hardware/kfd_usage.h"

namespace amvgpu {

UsageWatch::UsageWatch(const HardwareSources& sources, const std::string& cgroup_root,
                       std::string activity_file, const InventoryMonitor& inventory,
                       const HolderLister& holders, const NodeWatcher* watcher, SliceWatch* slices,
                       kube::Events& events)
    : sysfs_root_(sources.sysfs_root),
      activity_file_(std::move(activity_file)),
      events_(events),
      stored_(DecodeActivities(ReadRegularFile(activity_file_).value_or(""))),
      meter_(sources, cgroup_root) {
  if (watcher != nullptr) {
    on_pods_ = watcher->pods_changed().Subscribe([this] {
      if (is_node_unused_.exchange(false)) worker_.Wake();
    });
  }
  worker_.Start([this, &inventory, &holders, watcher, slices](const std::stop_token&) {
    // Set first, so that a pod that arrives during the look is not missed.
    const bool was_unused = is_node_unused_.exchange(pods_with_gpus_.empty());
    const std::shared_ptr<const Inventory> current = inventory.inventory();
    // Listing the holders is most of a look, and the watcher would have told of a new one.
    const StatusOr<ContainerShares> shares =
        was_unused && watcher != nullptr ? ContainerShares() : holders.Take(*current);
    if (shares.ok()) {
      pods_with_gpus_.clear();
      for (const ContainerShare& share : *shares) pods_with_gpus_.insert(share.pod_uid);
    }
    const ShortageWatch shortage;
    std::vector<GpuProcess> now = meter_.Measure(GpusOf(*current), PodsToSearch());
    if (shares.ok() && !shortage.happened())
      TrackActivity(*shares, now, *current, shares->empty() ? Samples() : inventory.samples());
    ReportOutsiders(now, *current);
    if (slices != nullptr) slices->Judge(now, *current);
    if (!shares.ok() || !shares->empty() || !now.empty()) is_node_unused_ = false;
    MutexLock lock(mutex_);
    processes_ = std::move(now);
    lock.unlock();
    looked_.Notify();
    return std::chrono::seconds(is_node_unused_ ? 10 : 2);
  });
}

// Searching a pod for DRM clients reads many files, so those that hold no GPU memory take turns.
std::set<std::string> UsageWatch::PodsToSearch() {
  std::set<std::string> pods;
  for (const GpuProcess& process : processes()) {
    if (pods_with_gpus_.contains(process.owner.pod_uid)) pods.insert(process.owner.pod_uid);
  }
  std::vector<std::string> unused;
  std::ranges::set_difference(pods_with_gpus_, pods, std::back_inserter(unused));
  for (std::string& uid : unused_pods_.Next(std::move(unused))) pods.insert(std::move(uid));
  return pods;
}

void UsageWatch::TrackActivity(const ContainerShares& shares, std::vector<GpuProcess> processes,
                               const Inventory& inventory, const Samples& samples) {
  for (GpuProcess& process : processes) {
    for (const auto& [id, bytes] : process.vram) {
      if (const auto cus =
              ReadBusyCus(sysfs_root_, process.pid, FindById(inventory, id)->gpu.kfd_id))
        process.busy_cus[id] = *cus;
    }
  }
  ActivitySample sample{CalendarNow(), shares, processes};
  for (const auto& [address, card] : samples.cards) {
    if (card.readings.busy_percent) sample.busy_percent[address] = *card.readings.busy_percent;
  }
  // Without the driver's counters, a slice that computes would look like one with no process.
  const Activities next =
      shares.empty() || HasKfdUsage(sysfs_root_)
          ? NextActivities(std::exchange(stored_, std::nullopt).value_or(activities()), sample)
          : Activities{sample.now};
  MutexLock lock(mutex_);
  activities_ = next;
  lock.unlock();
  if (Clock::now() < next_save_ || (next.slices.empty() && !has_saved_slices_)) return;
  next_save_ = After(std::chrono::seconds(30));
  has_saved_slices_ = !next.slices.empty();
  // Without the file, the next plugin only starts its counts afresh.
  (has_saved_slices_ ? EnsureFile(activity_file_, EncodeActivities(next))
                     : RemoveTree(activity_file_))
      .IgnoreError();
}

Activities UsageWatch::activities() const {
  const MutexLock lock(mutex_);
  return activities_;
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
