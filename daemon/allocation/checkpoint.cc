#include "daemon/allocation/checkpoint.h"

#include <algorithm>

namespace amvgpu {

bool HasDevices(const Checkpoint& checkpoint, const std::string& pod_uid) {
  return std::any_of(checkpoint.begin(), checkpoint.end(), [&](const CheckpointEntry& entry) {
    return entry.pod_uid == pod_uid && !entry.setup.refuses();
  });
}

}  // namespace amvgpu
