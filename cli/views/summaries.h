// The cluster as a whole, by zone and by project.
#pragma once

#include "cli/views/picture.h"

namespace amvgpu::cli {

// GPUs are physical cards; a slice counts by the larger of its two shares, as in a Project.
json::value OverviewView(const Picture& picture);
StatusOr<json::value> ZonesView(const Picture& picture);
json::value ProjectsView(const Picture& picture);
// Pods that have GPUs or a quota, grouped by their owners.
json::value WorkloadsView(const Picture& picture);

// What belongs to a project, beyond the picture. An error stands for a part that is hidden.
struct Belongings {
  StatusOr<json::array> members;
  StatusOr<json::array> secrets;
  std::vector<SeenEvent> preemptions;
};
json::value ProjectView(const Picture& picture, const json::value& project,
                        const Belongings& belongings);

}  // namespace amvgpu::cli
