// Which slices are larger than their pods have needed so far.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

// Of one namespace, or of all if `ns` is empty. Those that would free the most come first.
json::value AdviceView(const ClusterView& cluster, const std::string& ns);

}  // namespace amvgpu::console
