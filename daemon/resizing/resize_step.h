// The node's part in a resize, one step at a time.
//
// What shrinks is first tried: the hook is told, and the slice keeps its old size until all of its
// processes have acknowledged the new one and hold no more. Then all changes take effect together.
// So a resize that is refused has changed nothing, and no two masks ever overlap.
#pragma once

#include "api/resize.h"
#include "daemon/allocation/holders.h"
#include "daemon/resizing/readings.h"

namespace amvgpu {

// The coordinator's order to resize the pod, if the node has not answered it yet.
std::optional<ResizeStatus> OpenResizeOf(const Pod& pod);

// The shares that the pod's containers are to have, by their names.
using TargetShares = std::map<std::string, std::vector<DeviceShare>>;
StatusOr<TargetShares> TargetSharesOf(const Pod& pod, const ResizeStatus& status);

struct ResizeFacts {
  const Inventory& inventory;
  const Holders& holders;
  const PodReading& reading;
  bool is_measured;
  Duration waited;  // since the grant last changed, or the order came
};

bool IsOnTrial(const Grant& grant);
// With its full size, as before any trial.
Grant WithoutTrial(Grant grant);

// The grant after the next step. It has the order's revision once the resize has ended.
Grant StepResize(Grant grant, const Pod& pod, const ResizeStatus& order, const ResizeFacts& facts);

// The answer for a pod that runs without a grant, as one does that another plugin has started.
std::optional<ResizeReport> RefuseResizeWithoutGrant(const Pod& pod);

// The answer to the resize that has ended last.
ResizeReport ReportOfResize(const Grant& grant);

}  // namespace amvgpu
