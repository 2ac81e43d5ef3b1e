// Pods that start, and are pre-empted, all together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

// The waiting pods to decide on now: all of a gang that has not started, and else one.
std::vector<PodInfo*> NextToAdmit(const Workload& workload);

// Why the workload must not be admitted yet, whatever room there is.
std::optional<Condition> WhyNotYet(Cluster& cluster, Workload& workload);

// Whether the claim of a member that has ended should be kept for its replacement.
bool LeavesVacancy(const Cluster& cluster, const PodInfo& tenant);
// A vacancy that the waiting pod can take over, or null.
PodInfo* VacancyFor(const PodInfo& tenant);

// Evicts drained workloads and gangs that fail to start, and ends vacancies that are not needed.
void TendWorkloads(Cluster& cluster);

// Whether it was created suspended only so that one of our LocalQueues would start it.
bool IsOursToStart(const Cluster& cluster, const ObjectKey& key, const Owner& owner);

// Those, and the owners that we suspended once their pods are gone. New pods wait at the gate.
std::vector<ObjectKey> OwnersToResume(const Cluster& cluster);

}  // namespace amvgpu
