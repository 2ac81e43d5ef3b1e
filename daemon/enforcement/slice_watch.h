#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "daemon/enforcement/dmem_keeper.h"
#include "daemon/enforcement/usage.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

// The last layer: it finds, after the fact, containers that are over their limit or run without
// the hook. It knows which layers hold each pod.
class SliceWatch {
 public:
  SliceWatch(HardwareSources sources, bool kills_over_limit, const NodeWatcher& watcher,
             GrantStore& store, const DmemKeeper& dmem, kube::Events& events)
      : sources_(std::move(sources)),
        kills_over_limit_(kills_over_limit),
        watcher_(watcher),
        store_(store),
        dmem_(dmem),
        events_(events),
        on_dmem_(dmem.changed().Subscribe([this] { changed_.Notify(); })) {}

  // Takes each new look at the node's processes, from one thread.
  void Judge(const std::vector<GpuProcess>& processes, const Inventory& inventory);

  // The value of amvgpu.io/enforced-by. Thread-safe.
  std::string LayersOf(const Grant& grant) const;

  // For LayersOf.
  const ChangeSignal& changed() const { return changed_; }

 private:
  void FindMissingHooks(const std::vector<SliceUsage>& slices);
  void FindOveruse(const std::vector<SliceUsage>& slices);
  void PublishUse(const std::vector<SliceUsage>& slices, const Grants& grants,
                  const Inventory& inventory) const;
  void TrimLedgers(const Grants& grants) const;

  const HardwareSources sources_;
  const bool kills_over_limit_;
  const NodeWatcher& watcher_;
  GrantStore& store_;
  const DmemKeeper& dmem_;
  kube::Events& events_;
  ChangeSignal changed_;
  ChangeSignal::Subscription on_dmem_;

  std::map<int, bool> has_hook_;           // by process id
  std::map<std::string, int> looks_over_;  // how many in a row, by pod, container and card

  mutable Mutex mutex_;
  std::set<std::string> unhooked_pods_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
