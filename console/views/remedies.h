// The smallest changes that would let a waiting pod in. Each is tried on the coordinator's own
// rules.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

struct Fix {
  std::string what;
  std::string command;
};

struct Remedies {
  bool fits_now = false;
  bool is_hopeless = false;      // no pod's end would help
  std::string obstacle;          // if a card, a node or a plugin is all that stands in the way
  std::vector<PodName> holders;  // the fewest that would have to end
  std::vector<Fix> fixes;
};

// The view must show everything. `owners` are the pod's, by kind.
Remedies FindRemedies(const ClusterView& cluster, const PodView& pod,
                      const std::map<std::string, json::value>& owners);

}  // namespace amvgpu::console
