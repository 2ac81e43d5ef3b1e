// Who holds what on the node's cards, and whether there is room for one more.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "daemon/allocation/grant_store.h"
#include "daemon/deviceplugin/records.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

struct Holding {
  std::string pod_uid;
  PodName pod;
  std::int64_t sequence = 0;
  bool started = true;
  bool leaving = false;  // deleted, but its containers may still run
  UsageByDevice loads;
  std::map<std::string, CuSet> cus;  // by card id
};

using Holdings = std::vector<Holding>;

Holding HoldingOf(const Grant& grant, bool init_done);

// Our grants, less those of finished pods; and the pods that another plugin served, by their
// annotations or else as whole cards. A malformed annotation affects only its own pod's entry.
Holdings CollectHoldings(const Grants& grants, const std::vector<Pod>& pods,
                         const Checkpoint& checkpoint, const Inventory& inventory);

// The whole cards that kubelet has given a pod for another plugin; "" if there are none. With this
// booking, schedulers count them.
std::string BookWholeCards(const Pod& pod, const Checkpoint& checkpoint,
                           const Inventory& inventory);

// Fails if another plugin's stored answer leads to a card that is not the container's.
Status CheckForeignSetup(const CheckpointEntry& entry, const Pod& pod, const Inventory& inventory);

// Whether the grant's pod may start, beside those that have started or were granted before it.
// kResourceExhausted names the card, the shortfall and the holders.
Status CheckRoom(const Grant& grant, const Holdings& holdings, const Inventory& inventory);

}  // namespace amvgpu
