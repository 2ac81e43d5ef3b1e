// The annotations that keep node autoscalers from removing a node.
#pragma once

#include "base/json.h"

namespace amvgpu {

// The changes to the Node's annotations that protect it, or end that protection; empty if none is
// needed. names::kScaleDownGuard lists the annotations that are ours, so those of an operator stay.
json::object ScaleDownChanges(const json::value& node, bool protects);

}  // namespace amvgpu
