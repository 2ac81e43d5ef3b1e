// The webhook's decision on a new pod.
#pragma once

#include "api/resource_claim.h"
#include "scheduler/cache/cache.h"
#include "scheduler/decide/mutation.h"

namespace amvgpu {

// MutatePod, and whether the pod starts at the gate. One with no room waits there, because
// kube-scheduler would retry it at every change in the cluster. A standby can decide this too.
StatusOr<PodMutation> ReviewNewPod(const Cache& cache, ClusterPod& pod,
                                   const ClaimLookup& lookup = {});

}  // namespace amvgpu
