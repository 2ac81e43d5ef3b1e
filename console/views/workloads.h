// One row for each workload, under its top owner.
#pragma once

#include "console/views/cards.h"
#include "console/views/owners.h"

namespace amvgpu::console {

json::object ToJson(const ClusterView& cluster, const ObjectKey& top, const OwnedPods& group);

// It also searches the names of their pods, and why those wait.
json::value WorkloadsView(const ClusterView& cluster, const Paging& paging);

struct WorkloadTally {
  std::int64_t running = 0;
  std::int64_t waiting = 0;
};

// In a Project's unit: a pod, or the pods that start together. Projects bring their own counts, so
// that the total agrees with them.
WorkloadTally TallyWorkloads(const ClusterView& cluster);

}  // namespace amvgpu::console
