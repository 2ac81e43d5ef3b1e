// What happens to a new pod before it is stored.
#pragma once

#include <string>
#include <vector>

#include "api/pod.h"
#include "api/settings.h"
#include "base/status.h"

namespace amvgpu {

struct PodMutation {
  struct Limit {
    size_t container;  // a position in Pod::containers
    std::string name;
    std::string value;
  };

  bool set_scheduler = false;
  bool add_gate = false;           // see gating.h
  bool add_claims_gate = false;    // see claims.h
  std::vector<size_t> add_claims;  // the containers whose limits a claim delivers
  std::vector<Limit> add_limits;
  std::vector<Limit> drop_limits;
  StringMap add_annotations;
  std::vector<std::string> drop_annotations;
  std::vector<std::string> warnings;
};

// Whether the pod names no scheduler, ours, or one that ours stands in for.
bool AcceptsScheduler(const Pod& pod, const Settings& settings);

// Makes the changes to `pod`, and lists them. An error refuses the pod, and says how to fix it.
StatusOr<PodMutation> MutatePod(Pod& pod, const Settings& settings);

// Before 1.31, kubelet fails a pod whose init container asks for a resource that the node does not
// list, as none lists our sizes. So this moves them into an annotation, where ReadPod finds them.
void MoveInitSizes(const Pod& pod, PodMutation& mutation);

}  // namespace amvgpu
