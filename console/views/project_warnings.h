// The side effects of a change to Projects, which its author may not have in mind.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

using ProjectObjects = std::map<std::string, json::value>;  // by name

// One sentence or two for each harm that is new in `after`. What the Projects use is read from the
// statuses in `before`, because the coordinator has not seen the change yet.
std::vector<std::string> ProjectWarnings(const ProjectObjects& before, const ProjectObjects& after,
                                         const std::map<std::string, NodeView>& nodes,
                                         const Settings& settings);

}  // namespace amvgpu::console
