// The side effects of a change to Projects, which its author may not have in mind.
#pragma once

#include "console/views/cluster_view.h"
#include "scheduler/cache/cache.h"

namespace amvgpu::console {

using ProjectObjects = std::map<std::string, json::value>;  // by name

// One sentence or two for each harm that is new in `after`. What the Projects use is read from the
// statuses in `before`, because the coordinator has not seen the change yet.
std::vector<std::string> ProjectWarnings(const ProjectObjects& before, const ProjectObjects& after,
                                         const std::map<std::string, NodeView>& nodes,
                                         const Settings& settings);

// By Project: the parents, zones and room that it counts on, and that the cache does not have.
std::multimap<std::string, std::string> UnmetExpectations(const Cache& cache);

}  // namespace amvgpu::console
