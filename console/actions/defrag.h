// Frees whole cards by having movable pods restarted elsewhere.
#pragma once

#include "api/move.h"
#include "console/live/session.h"
#include "console/manifests/manifests.h"

namespace amvgpu::console {

struct PlannedMove {
  PodName pod;
  std::string uid;
  MoveTarget target;
};

struct Defragmentation {
  std::vector<PlannedMove> moves;
  json::object view;
};

// By the coordinator's own rules. `snapshot` is from TakeSnapshot.
Defragmentation PlanMoves(const std::vector<Manifest>& snapshot, const Settings& settings,
                          Time now);

// Asks the coordinator for each move, which checks it again and reserves the new place before it
// evicts. Returns once the pods have gone, or with an error that lists those that stay.
Status RequestMoves(kube::Client& client, std::vector<PlannedMove> moves, Deadline deadline,
                    const std::function<void(const std::string&)>& tell);

}  // namespace amvgpu::console
