// What the webhook does to a new pod for delivery through DRA.
#pragma once

#include "api/cluster_objects.h"
#include "api/resource_claim.h"
#include "scheduler/cache/cache.h"
#include "scheduler/decide/mutation.h"

namespace amvgpu {

struct OwnClaims {
  bool has_foreign = false;
  bool are_missing = false;  // so nobody can tell yet whose they are
};

// Puts what the claims of the pod's author ask for into `pod`. An error refuses the pod.
StatusOr<OwnClaims> ReadOwnClaims(ClusterPod& pod, const Settings& settings,
                                  const ClaimLookup& lookup);

// Comes after MutatePod. It has claims deliver the pod's limits, and sends the pod to the profile
// of kube-scheduler that suits its claims. An error refuses the pod.
Status DeliverByClaims(const Cache& cache, const OwnClaims& claims, ClusterPod& pod,
                       PodMutation& mutation);

}  // namespace amvgpu
