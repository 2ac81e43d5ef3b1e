// Who is let in next, where, and at whose cost.
#pragma once

#include "policy/admission.h"
#include "policy/cluster.h"

namespace amvgpu {

bool HasDecisionsToMake(const Cluster& cluster);

// Makes a few decisions, so that the caller can do other work in between. Call while leading.
void Decide(Cluster& cluster);

// The webhook's whole decision: Admit, and whether the pod starts at the gate. One with no room
// waits there, because kube-scheduler would retry it at every change in the cluster.
StatusOr<Admission> Receive(const Cluster& cluster, ClusterPod& pod);

}  // namespace amvgpu
