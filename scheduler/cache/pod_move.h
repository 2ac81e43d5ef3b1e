#pragma once

#include "scheduler/cache/node_info.h"

namespace amvgpu {

// Room that is reserved for the replacement of a pod that is being moved. It counts as requested on
// its node, until the replacement has a place or the move times out.
struct PodMove {
  ObjectKey owner;  // whose next pod of the same size is the replacement
  std::shared_ptr<const PodRequirements> requirements;
  const NodeInfo* node = nullptr;
  Allocations allocations;
  Footprint footprint;      // the cache works it out
  std::string replacement;  // its UID, once it has been created
  Time changed_at = 0;      // when the old pod was last seen, or the replacement came
};

// By the UID of the pod that is moved.
using PodMoves = std::map<std::string, PodMove>;

}  // namespace amvgpu
