// Runs before an uninstall.
#pragma once

#include <string>

#include "base/status.h"

namespace amvgpu {

// Fails while a pod has GPUs through our DRA driver. kubelet keeps such a pod Terminating until the
// driver has released its claims, so without the plugin it could never be deleted.
Status CheckRemoval(const std::string& kubeconfig);

}  // namespace amvgpu
