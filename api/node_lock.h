// The value of hami.io/mutex.lock, which HAMi's scheduler takes and the node's plugin releases.
#pragma once

#include <cstdint>
#include <string_view>

#include "api/pod.h"
#include "base/status.h"

namespace amvgpu {

struct NodeLock {
  std::int64_t unix_time = 0;
  PodName holder;  // empty in the old form, which is only a time
};

StatusOr<NodeLock> ParseNodeLock(std::string_view text);

}  // namespace amvgpu
