// The settings of HAMi's and ROCm's device plugins that are not simply ours too.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/status.h"

namespace amvgpu {

// Renames their flags, drops those that we have no need of, and refuses the rest with what to use.
StatusOr<std::vector<std::string>> TranslatePeerFlags(const std::vector<std::string>& arguments);

struct PeerVariable {
  const char* name;
  const char* flag;
};
inline constexpr std::array kPeerVariables = {
    PeerVariable{"OPERATING_MODE", "--operating-mode"},
    PeerVariable{"COMPUTE_PARTITION", "--compute-partition"},
    PeerVariable{"DS_NODE_NAME", "--node-name"}};

}  // namespace amvgpu
