// Whether amvgpu can be uninstalled now.
#pragma once

#include <string>

#include "base/status.h"

namespace amvgpu {

// Fails, naming them, while pods have devices from our DRA driver. Once deleted, such a pod stays
// Terminating until the driver has released its claims.
Status CheckRemoval(const std::string& kubeconfig);

}  // namespace amvgpu
