// Which container is an Allocate call for? kubelet does not say, but it admits one pod at a time
// and lists that pod just before. So it is the pod that kubelet knows, that wants GPUs, and that
// has not got them yet.
#pragma once

#include <set>
#include <vector>

#include "daemon/deviceplugin/records.h"

namespace amvgpu {

struct Identified {
  Pod pod;
  size_t container;  // its position in pod.containers
};

// `pods` are the node's, from the API server. Fails rather than guess: kNotFound if no pod
// qualifies, and kUnavailable if several do.
StatusOr<Identified> Identify(const std::vector<KubeletPod>& known_to_kubelet,
                              const Checkpoint& checkpoint, const std::vector<Pod>& pods);

// Whether `pods`, which may be stale, leave no doubt that `identified` is the only pod of kubelet's
// that lacks its GPUs. `all_names` are also those of the node's pods that want none.
bool IsBeyondDoubt(const Identified& identified, const std::vector<KubeletPod>& known_to_kubelet,
                   const Checkpoint& checkpoint, const std::vector<Pod>& pods,
                   const std::set<PodName>& all_names);

}  // namespace amvgpu
