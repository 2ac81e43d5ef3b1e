// Compiles the subset of CEL that device selectors may use.
#pragma once

#include <string_view>

#include "base/status.h"
#include "model/device_selector.h"

namespace amvgpu {

inline constexpr size_t kMaxSelectorLength = 10'240;  // as in Kubernetes
inline constexpr int kMaxSelectorNesting = 32;
// Values and operations, with the value of a cel.bind variable counted at each use.
inline constexpr size_t kMaxSelectorTerms = 1024;

// An error names the form, attribute or type that is not supported, and the fix.
StatusOr<DeviceSelector> ParseDeviceSelector(std::string_view cel);

}  // namespace amvgpu
