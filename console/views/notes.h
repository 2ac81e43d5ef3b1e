// What a view leaves out or shows too old, in sentences.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

// Says so if no coordinator keeps the figures current. The other two include it.
json::array NotesOnCoordinator(const ClusterView& cluster);
// For views of cards and workloads.
json::array NotesOn(const ClusterView& cluster);
json::array NotesOnProjects(const ClusterView& cluster);

}  // namespace amvgpu::console
