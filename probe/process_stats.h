// What KFD counts for this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "probe/hip.h"
#include "probe/slice.h"

namespace probe {

class ProcessStats {
 public:
  // KFD names the folder by the host's pid, which a container cannot learn. So this takes the one
  // folder whose counter follows an allocation of an odd size. Throws an Obstacle.
  ProcessStats(const Hip& hip, const Slice& slice);

  std::uint64_t VramBytes() const;
  // The CUs that its waves fill at this moment. Nothing where the kernel does not sample this GPU.
  std::optional<std::uint64_t> CuOccupancy() const;

 private:
  std::string gpu_id_;
  std::string folder_;
};

}  // namespace probe
