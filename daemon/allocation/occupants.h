// Which container is on which GPU, whoever put it there.
#pragma once

#include <vector>

#include "daemon/allocation/grant_store.h"
#include "daemon/deviceplugin/records.h"
#include "daemon/inventory/node_watcher.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

struct ContainerShare {
  std::string pod_uid;
  PodName pod;  // empty if only kubelet still knows it
  bool leaving = false;
  std::string container;
  std::string runtime_id;
  int position = 0;  // of the GPU, as the container numbers them
  std::string id;
  std::string address;
  MiB memory;
  Cus cus;  // that it may run on
};
using ContainerShares = std::vector<ContainerShare>;

// One entry for each pod on the card at `address`.
ContainerShares PodsOn(const std::string& address, const ContainerShares& shares);

// Lists the node's occupants. Thread-safe.
class HolderLister {
 public:
  enum class Source { kWatchCache, kApiServer };

  // `watcher` and `store` are null where the plugin has none.
  HolderLister(const PluginOptions& options, const NodeWatcher* watcher, GrantStore* store)
      : options_(options), watcher_(watcher), store_(store) {}

  StatusOr<ContainerShares> Take(const Inventory& inventory,
                                 Source source = Source::kWatchCache) const;

 private:
  const PluginOptions& options_;
  const NodeWatcher* const watcher_;
  GrantStore* const store_;
};

}  // namespace amvgpu
