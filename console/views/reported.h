// Lets a Project's report stand in for what its members may not read.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

// By name. They have only the cards that concern the Project.
std::map<std::string, NodeView> NodesIn(const ProjectReport& report);
std::map<std::string, NodeUse> UseIn(const ProjectReport& report);

}  // namespace amvgpu::console
