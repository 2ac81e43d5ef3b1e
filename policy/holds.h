// The life of a hold: from the decision, through the victims' leaving, to its use or its end.
#pragma once

#include <string>
#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

// Whether it waits for us, and not for another gate or for kube-scheduler's first look.
bool AwaitsDecision(const PodInfo& tenant);

void LeaveLine(Cluster& cluster, Workload& workload);
// Puts the workload in line or takes it out, as its pods' states demand.
void Requeue(Cluster& cluster, Workload& workload);

// Changes an unbound tenant's stage.
void Advance(Cluster& cluster, PodInfo& tenant, PodState stage);

void SetExplanation(Cluster& cluster, PodInfo& tenant,
                    std::shared_ptr<const Explanation> explanation);

// Makes a hold of the claim that the tenant has just been given.
void StartHold(Cluster& cluster, PodInfo& tenant, const std::vector<std::string>& victims);

// The pod waits again, with those of its gang that have not been cleared.
void DropHold(Cluster& cluster, PodInfo& tenant);

// Clears a hold whose victims are gone, and drops one that can no longer come true.
void ReviewHold(Cluster& cluster, PodInfo& tenant);

// What the pod's annotation should say.
Reservation HoldOf(const PodInfo& tenant);

}  // namespace amvgpu
