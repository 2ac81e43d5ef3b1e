// To which pods moves, bursts and idleness apply. Decisions, warnings and usage all ask here.
#pragma once

#include "scheduler/cache/node_info.h"

namespace amvgpu {

// Each is null if the pod's annotation can have its effect.
const char* WhyNeverMovable(const PodInfo& pod, const QueueAssignment& assignment);
const char* WhyNeverBursts(const PodInfo& pod, const QueueAssignment& assignment);

// Whether its limits differ from those of its spec, or are about to.
bool IsResized(const PodInfo& pod);

// Whether its node says so, and would also tell when it computes again.
bool IsKnownIdle(const PodInfo& pod);

}  // namespace amvgpu
