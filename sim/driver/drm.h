// The ioctls of amdgpu's DRM nodes.
#pragma once

#include <optional>

#include "sim/driver/state.h"

namespace amvgpu::sim {

// Returns 0 or -errno, or nothing if the caller now waits for a synchronisation object.
std::optional<int> ServeDrm(const Kernel& kernel, Exports& exports, OpenFile& file,
                            const Request& request);

// The parts of ServeDrm. The second returns -EINVAL for an ioctl that is not its own.
int AnswerDrmQuery(const Gpu& gpu, const Request& request);
std::optional<int> ServeDrmSubmissions(OpenFile& file, const Request& request);

// Answers the waits whose objects are signalled or whose time is up.
void FinishWaits(OpenFile& file);

}  // namespace amvgpu::sim
