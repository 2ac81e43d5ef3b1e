// The node's one view of who holds what on its devices, whoever put them there.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/pod.h"
#include "daemon/allocation/checkpoint.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

// A pod that has devices here.
struct Holder {
  struct OfContainer {
    std::string name;
    std::vector<std::string> runtime_ids;  // of all containers that share the slice
    Allocation allocation;
    std::map<std::string, Cus> usable;  // by device id: the CUs that it may run on
    std::map<std::string, MiB> burst;   // and the unbooked memory that it may be holding
  };

  std::string pod_uid;
  PodName pod;                // empty if only kubelet still knows it
  std::int64_t sequence = 0;  // of its grant
  bool admitted = true;       // false if it is only booked so far
  bool started = true;
  bool leaving = false;                         // deleted, but its containers may still run
  std::vector<OfContainer> containers;          // less the init containers that have ended
  UsageByDevice usage;                          // their peak
  std::map<std::string, CuSet> cus;             // by device id
  std::map<std::string, MiB> kept_from_bursts;  // by device id; see DeviceGrant
  // Of the holders with the same one, ListHolders leaves `usage` and `cus` to only one.
  std::string claim_id;
};

using Holders = std::vector<Holder>;

// The unbooked memory of the device that the holder's containers may be holding.
MiB BurstOn(const Holder& holder, const std::string& id);

// How much of the device's unbooked memory a booking cannot count on because of bursts: what they
// may be holding, and what they must leave. It is 0 if none of the holders bursts there.
MiB TakenByBursts(const OfferedDevice& device, const Holders& holders);

// What the view is made from.
struct NodeFacts {
  const Inventory& inventory;
  const std::vector<Pod>& pods;
  const Checkpoint& checkpoint;
  Mode mode = Mode::kCoordinator;
  std::set<std::string>
      still_running;  // UIDs in `checkpoint` that `pods` lack, and that have processes
};

// What the pod's annotation says that its slices have of the device; none if it does not say.
CuSet ReportedCus(const Pod& pod, const std::string& id);

// `pod` is null if it is not known.
Holder HolderOf(const Grant& grant, const Pod* pod, const Inventory& inventory);

// By each pod's grant; else by its booking; else by kubelet's slots, as whole devices. Finished
// pods hold nothing. A malformed annotation affects only its own pod.
Holders ListHolders(const Grants& grants, const NodeFacts& facts);

// One container on one device.
struct ContainerShare {
  std::string pod_uid;
  PodName pod;
  bool leaving = false;
  std::string container;
  std::vector<std::string> runtime_ids;
  int position = 0;  // of the device, as the container numbers them
  std::string id;
  std::string address;
  MiB memory;
  Cus cus;  // that it may run on
  MiB burst;
};

using ContainerShares = std::vector<ContainerShare>;

// The view as rows, for the devices that the node offers.
ContainerShares SharesOf(const Holders& holders, const Inventory& inventory);

// One row for each pod on the card at `address`.
ContainerShares PodsOn(const std::string& address, const ContainerShares& shares);

// The devices behind the entry's slots, each once. Null stands for one that the node does not
// offer.
std::vector<const OfferedDevice*> DevicesBehind(const CheckpointEntry& entry,
                                                const Inventory& inventory);

// All of each of those that it offers.
std::vector<DeviceShare> WholeDevicesOf(const CheckpointEntry& entry, const Inventory& inventory);

}  // namespace amvgpu
