#pragma once

#include <string>

#include "base/status.h"

namespace amvgpu {

// Labels the namespace so that Pod Security admits the plugin, which is privileged. Helm cannot
// label the namespace that it creates, so the chart runs this before it installs anything.
Status AllowPrivilegedPods(const std::string& kubeconfig, const std::string& ns);

}  // namespace amvgpu
