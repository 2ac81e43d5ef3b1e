#pragma once

#include "daemon/allocation/holders.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

// Gathers the facts for ListHolders, for those who only report. Thread-safe.
class HolderLister {
 public:
  enum class Source { kWatchCache, kApiServer };

  // `watcher` and `store` are null where the plugin has none.
  HolderLister(Mode mode, std::string cgroup_root, CheckpointReader read_checkpoint,
               const NodeWatcher* watcher, GrantStore* store)
      : mode_(mode),
        cgroup_root_(std::move(cgroup_root)),
        read_checkpoint_(std::move(read_checkpoint)),
        watcher_(watcher),
        store_(store) {}

  StatusOr<ContainerShares> Take(const Inventory& inventory,
                                 Source source = Source::kWatchCache) const;

 private:
  const Mode mode_;
  const std::string cgroup_root_;
  const CheckpointReader read_checkpoint_;
  const NodeWatcher* const watcher_;
  GrantStore* const store_;
};

}  // namespace amvgpu
