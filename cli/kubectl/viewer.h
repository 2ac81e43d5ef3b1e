#pragma once

#include "cli/kubectl/kubectl.h"
#include "console/live/session.h"

namespace amvgpu::console {

// The user of the kubeconfig's context. An empty `ns` is the context's.
StatusOr<Viewer> ConnectThroughKubectl(const Access& access, const std::string& ns);

}  // namespace amvgpu::console
