#pragma once

#include "daemon/allocation/grant.h"
#include "daemon/inventory/offer.h"
#include "kube/events.h"

namespace amvgpu {

// Gives the pod an event for each container whose pinned CPUs are on another NUMA node than one of
// its cards. kubelet's Topology Manager aligns CPUs with the slots that it picks, but the card was
// booked before that, by a scheduler that does not know which CPUs are free.
void WarnOfNumaMismatch(const Grant& grant, const Inventory& inventory,
                        const std::string& sysfs_root, const std::string& kubelet_dir,
                        kube::Events& events);

}  // namespace amvgpu
