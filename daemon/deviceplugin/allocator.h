// The device plugin API's three questions about a container, free of gRPC.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/status.h"
#include "daemon/allocation/checkpoint.h"

namespace amvgpu {

// kubelet names no pod in any of these calls. Implementations are thread-safe.
class Allocator {
 public:
  virtual ~Allocator() = default;

  // `count` of the available slots, the required ones among them.
  virtual SlotIds Prefer(const SlotIds& available, const SlotIds& required, size_t count) = 0;

  // kubelet admits no other pod meanwhile, and an error fails this one for good.
  virtual StatusOr<Setup> Allocate(const SlotIds& slots) = 0;

  // Comes before each start of a container. kubelet retries after an error.
  virtual Status PreStart(const SlotIds& slots) = 0;
};

}  // namespace amvgpu
