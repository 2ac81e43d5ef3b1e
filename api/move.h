// The value of amvgpu.io/move-to: where a running pod's replacement is to go. `kubectl amvgpu
// defrag` asks for a move with it. The coordinator records its own moves there, for the next
// leader.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "model/allocation.h"

namespace amvgpu {

struct MoveTarget {
  std::string node;
  std::vector<std::string> devices;  // ids

  bool operator==(const MoveTarget&) const = default;
};

MoveTarget TargetOf(const std::string& node, const Allocations& allocations);

std::string EncodeMoveTarget(const MoveTarget& target);
StatusOr<MoveTarget> DecodeMoveTarget(std::string_view text);

}  // namespace amvgpu
