#pragma once

#include <cstdint>
#include <string_view>

#include "base/status.h"

namespace amvgpu {

// A Kubernetes quantity that is a whole number: "16384", "16k", "16e3", "1.5Gi". The API server
// rewrites 16000 as "16k", so even plain numbers need this.
StatusOr<std::int64_t> ParseQuantity(std::string_view text);

// The quantity times 10^`tens`, rounded up as Kubernetes does: with 3, "0.25" gives 250.
StatusOr<std::int64_t> ParseScaledQuantity(std::string_view text, int tens);

}  // namespace amvgpu
