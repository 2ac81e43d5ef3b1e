// Which container is on which GPU, whoever put it there.
#pragma once

#include <vector>

#include "daemon/cluster/node_view.h"
#include "daemon/inventory/offer.h"
#include "daemon/kubelet/records.h"
#include "daemon/state/grant_store.h"

namespace amvgpu {

struct Occupant {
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
using Occupants = std::vector<Occupant>;

// One entry for each pod on the card at `address`.
Occupants PodsOn(const std::string& address, const Occupants& occupants);

// Lists the node's occupants. Thread-safe.
class Roster {
 public:
  enum class Source { kWatchCache, kApiServer };

  // `view` and `store` are null where the plugin has none.
  Roster(const PluginOptions& options, const NodeView* view, GrantStore* store)
      : options_(options), view_(view), store_(store) {}

  StatusOr<Occupants> Take(const Inventory& inventory, Source source = Source::kWatchCache) const;

 private:
  const PluginOptions& options_;
  const NodeView* const view_;
  GrantStore* const store_;
};

}  // namespace amvgpu
