#pragma once

#include <atomic>
#include <set>
#include <utility>

#include "base/mutex.h"
#include "base/turns.h"
#include "daemon/allocation/holder_lister.h"
#include "daemon/enforcement/activity.h"
#include "daemon/enforcement/slice_watch.h"
#include "daemon/inventory/monitor.h"
#include "hardware/vram_meter.h"

namespace amvgpu {

// Looks at the node's GPU processes every two seconds, or every ten while it has no GPU pod and no
// such process. `watcher`, which may be null, tells it of the first pod. It warns of memory that is
// held outside any pod, which schedulers count as free, and passes each look on to `slices` unless
// that is null. It keeps the slices' activity, and stores that in `activity_file` now and then.
class UsageWatch {
 public:
  UsageWatch(const HardwareSources& sources, const std::string& cgroup_root,
             std::string activity_file, const InventoryMonitor& inventory,
             const HolderLister& holders, const NodeWatcher* watcher, SliceWatch* slices,
             kube::Events& events);

  // From the last look. Thread-safe.
  std::vector<GpuProcess> processes() const;
  Activities activities() const;  // without slices until there has been one
  // After each look.
  const ChangeSignal& looked() const { return looked_; }

 private:
  std::set<std::string> PodsToSearch();
  void ReportOutsiders(const std::vector<GpuProcess>& processes, const Inventory& inventory);
  void TrackActivity(const ContainerShares& shares, std::vector<GpuProcess> processes,
                     const Inventory& inventory, const Samples& samples);

  const std::string sysfs_root_;
  const std::string activity_file_;
  kube::Events& events_;
  ChangeSignal looked_;
  std::optional<Activities> stored_;  // by an earlier plugin, until the first look
  Deadline next_save_;
  bool has_saved_slices_ = true;
  VramMeter meter_;
  std::set<std::string> pods_with_gpus_;  // UIDs
  Turns unused_pods_{24};
  std::atomic<bool> is_node_unused_ = false;
  mutable Mutex mutex_;
  std::vector<GpuProcess> processes_ ABSL_GUARDED_BY(mutex_);
  Activities activities_ ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<int, std::string>> reported_;  // process and card id
  Worker worker_;
  ChangeSignal::Subscription on_pods_;
};

}  // namespace amvgpu
