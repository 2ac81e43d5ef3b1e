// Node autoscalers act on pods that kube-scheduler finds unschedulable, and know neither our gate
// nor the size of a slice. So waiting pods are packed onto imagined nodes, and one placeholder pod
// asks for each of those.
#pragma once

#include "api/placeholder_pod.h"
#include "scheduler/cache/cache.h"

namespace amvgpu {

inline constexpr size_t kMaxPlaceholders = 100;

// For the pods that lack only cards, and that their quotas would allow on new ones.
std::vector<Placeholder> PlanPlaceholders(const Cache& cache);

}  // namespace amvgpu
