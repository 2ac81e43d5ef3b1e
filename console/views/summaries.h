// The cluster as a whole, by zone and by project.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

// GPUs are physical cards; a slice counts by the larger of its two shares, as in a Project.
json::value OverviewView(const ClusterView& cluster);
StatusOr<json::value> ZonesView(const ClusterView& cluster);
json::value ProjectsView(const ClusterView& cluster);

// What belongs to a project, beyond the view. An error stands for a part that is hidden.
struct ProjectResources {
  StatusOr<json::array> members;
  StatusOr<json::array> secrets;
  std::vector<EventView> preemptions;
  std::vector<EventView> caused_preemptions;  // by its workloads
};
json::value ProjectView(const ClusterView& cluster, const json::value& project,
                        const ProjectResources& resources);

}  // namespace amvgpu::console
