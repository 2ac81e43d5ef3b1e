// The value of hami.io/node-amd-register.
#pragma once

#include <string>
#include <vector>

#include "api/pod.h"
#include "base/status.h"
#include "model/device.h"

namespace amvgpu {

std::string EncodeDevices(const std::vector<Device>& devices);

// As in HAMi, unknown keys are ignored and a wrong type voids the whole list.
StatusOr<std::vector<Device>> DecodeDevices(std::string_view text);

// The devices that the node's annotations offer.
StatusOr<NodeDevices> ReadNodeDevices(const Node& node);

}  // namespace amvgpu
