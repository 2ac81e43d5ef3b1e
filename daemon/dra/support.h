// Whether this node's kubelet and runtime can deliver slices through DRA. A runtime without CDI
// starts the container with no GPU and reports nothing, so that must be known beforehand.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace amvgpu {

// The arguments are as in NodeVersions.
Status CheckKubeletHasDra(const std::string& kubelet_version);

// Whether the runtime has CDI only if its settings say so.
bool HasCdiSetting(const std::string& runtime_version);

// From the settings that containerd states through CRI.
StatusOr<bool> ReadCdiSetting(std::string_view config);

// `setting` is the runtime's answer, or why there is none. kFailedPrecondition means that it is
// known to lack CDI, and kUnknown that it may.
Status CheckRuntimeHasCdi(const std::string& runtime_version, const StatusOr<bool>& setting);

}  // namespace amvgpu
