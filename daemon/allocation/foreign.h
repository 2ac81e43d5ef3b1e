// Pods that another plugin has served.
#pragma once

#include "daemon/allocation/holders.h"

namespace amvgpu {

// The whole devices that kubelet has given the pod, as a booking; "" if there are none. With this
// booking, schedulers count them.
std::string BookWholeCards(const Pod& pod, const Checkpoint& checkpoint,
                           const Inventory& inventory);

// Fails if the other plugin's stored answer leads to a device that is not the container's.
Status CheckForeignSetup(const CheckpointEntry& entry, const Pod& pod, const Inventory& inventory);

}  // namespace amvgpu
