#pragma once

#include <string>
#include <vector>

#include "api/pod.h"
#include "model/device.h"

namespace amvgpu {

struct NodeDevices {
  std::vector<Device> devices;
  std::vector<std::string> cordoned;
  bool has_foreign_devices = false;  // registered, but not of an AMD type

  bool operator==(const NodeDevices&) const = default;
};

// The cards that the node's annotations offer.
StatusOr<NodeDevices> ReadNodeDevices(const Node& node);

}  // namespace amvgpu
