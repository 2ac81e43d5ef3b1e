// Pods that start, and are pre-empted, all together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

// The waiting pods to decide on now: all of a gang that has not started, and else one.
std::vector<Tenant*> NextToAdmit(const Workload& workload);

// Why the workload must not be admitted yet, whatever room there is.
std::optional<Condition> WhyNotYet(Cluster& cluster, Workload& workload);

// Whether the claim of a member that has ended should be kept for its replacement.
bool LeavesVacancy(const Cluster& cluster, const Tenant& tenant);
// A vacancy that the waiting pod can take over, or null.
Tenant* VacancyFor(const Tenant& tenant);

// Evicts drained workloads and gangs that fail to start, and ends vacancies that are not needed.
void TendWorkloads(Cluster& cluster);

// An owner that we suspended is resumed as soon as its pods are gone. Its new pods wait at the
// gate.
std::vector<ObjectKey> OwnersToResume(const Cluster& cluster);

}  // namespace amvgpu
