// What a waiting pod's volumes mean for its placement.
#pragma once

#include <optional>
#include <vector>

#include "scheduler/cache/cache.h"

namespace amvgpu {

// For each bound volume that only some nodes can reach.
std::vector<const NodeTerms*> VolumeAffinitiesOf(const Cache& cache, const PodInfo& pod);

// Set if kube-scheduler would refuse the pod on every node until one of its claims is bound.
std::optional<Condition> WhyVolumeIsLate(const Cache& cache, const PodInfo& pod);

}  // namespace amvgpu
