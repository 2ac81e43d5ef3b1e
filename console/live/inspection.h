// What only a pod on a node can find out.
#pragma once

#include "console/live/session.h"
#include "console/views/doctor.h"

namespace amvgpu::console {

// Before installing: runs `amvgpud inspect` from `image` in a privileged pod on the node.
Finding InspectNode(Session& session, const std::string& node, const std::string& image);

// Runs a small slice of `image`, which must have HIP, and sees whether its limits hold.
Findings ProbeNode(Session& session, const std::string& node, const std::string& image);

}  // namespace amvgpu::console
