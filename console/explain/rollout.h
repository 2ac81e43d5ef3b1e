// A Deployment's rollout that waits for itself: the old pod holds the room that the new one needs.
#pragma once

#include "console/explain/remedies.h"

namespace amvgpu::console {

struct Rollout {
  std::vector<PodName> old_pods;
  Fix fix;
};

// The fix has been tried, if the view shows everything.
std::optional<Rollout> FindBlockingRollout(const WaitingPod& waiting);

}  // namespace amvgpu::console
