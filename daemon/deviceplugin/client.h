// Our calls to kubelet's gRPC services, apart from ListKubeletPods in records.h.
#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

namespace amvgpu {

// kubelet connects back to the first of the sockets before this returns. The others are those that
// its calls pass through. The error is kDeadlineExceeded if kubelet may still be at work.
Status RegisterWithKubelet(const std::string& kubelet_dir, const std::string& resource,
                           const std::vector<std::string>& socket_paths, Deadline deadline);

}  // namespace amvgpu
