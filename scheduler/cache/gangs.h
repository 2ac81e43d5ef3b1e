// Pods that start, and are pre-empted, all together.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "scheduler/cache/cache.h"

namespace amvgpu {

template <typename Test>
std::int64_t CountPods(const Workload& workload, const Test& test) {
  return std::count_if(workload.pods.begin(), workload.pods.end(),
                       [&](const PodInfo* pod) { return test(*pod); });
}

inline bool HasEnded(const PodInfo& pod) { return pod.state == PodState::kEnded; }

// How many pods must run together now.
std::int64_t PodsNeeded(const Cache& cache, const Workload& workload);

// The waiting pods to decide on now: all of a gang that has not started, and else one.
std::vector<const PodInfo*> NextToAdmit(const Workload& workload);

// Whether it has not started, and some of the pods that it needs have not been created.
bool LacksPods(const Cache& cache, const Workload& workload);

// Whether it has been admitted, and some of its pods do not run yet.
bool IsStarting(const Cache& cache, const Workload& workload);

// Whether the room of a member that has ended should be reserved for its replacement.
bool NeedsReplacement(const Cache& cache, const PodInfo& pod);
// An ended member whose room the waiting pod can take over, or null.
const PodInfo* FindReplaced(const PodInfo& pod);

// Whether it was created suspended only so that one of our LocalQueues would start it. An owner of
// its own that is suspended keeps it so.
bool IsOursToStart(const Cache& cache, const ObjectKey& key, const Owner& owner);

// Those, and the owners that we suspended once their pods are gone. New pods wait at the gate.
std::vector<ObjectKey> OwnersToResume(const Cache& cache);

}  // namespace amvgpu
