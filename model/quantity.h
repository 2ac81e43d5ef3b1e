#pragma once

#include <cstdint>
#include <string_view>

#include "base/status.h"

namespace amvgpu {

// A Kubernetes quantity that is a whole number: "16384", "16k", "16e3", "1.5Gi". The API server
// rewrites 16000 as "16k", so even plain numbers need this.
StatusOr<std::int64_t> ParseQuantity(std::string_view text);

}  // namespace amvgpu
