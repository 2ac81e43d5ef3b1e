// The node's annotations on partitions and cordons. A copy in the state folder applies them from
// the plugin's first moment, so that after a crash or a reboot no pod lands on a card that must be
// switched.
#pragma once

#include <string>

#include "api/pod.h"
#include "base/status.h"

namespace amvgpu {

StringMap PartitionOrders(const StringMap& node_annotations);

// None if the file is missing or damaged: the Node brings them again.
StringMap LoadOrders(const std::string& path);
Status SaveOrders(const std::string& path, const StringMap& orders);

}  // namespace amvgpu
