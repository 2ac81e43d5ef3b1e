// Our calls to kubelet's gRPC services, apart from ListKubeletPods in records.h.
#pragma once

#include <string>

#include "base/clock.h"
#include "base/status.h"

namespace amvgpu {

// kubelet connects back to the socket before this returns.
Status RegisterWithKubelet(const std::string& kubelet_dir, const std::string& resource,
                           const std::string& socket_name, Deadline deadline);

}  // namespace amvgpu
