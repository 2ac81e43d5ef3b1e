// The smallest changes that would let a waiting pod run. Each is tried on a copy of the cluster.
#pragma once

#include "console/explain/trial.h"

namespace amvgpu::console {

struct Fix {
  std::string what;
  std::string command;
};

struct Remedies {
  bool fits_now = false;
  bool is_hopeless = false;  // no pod's end would help
  std::string obstacle;      // if a card, a node or its project's reach is all that is in the way
  std::string figures;       // what it asks for, and what is free now
  std::vector<PodName> holders;  // the fewest that would have to end
  std::vector<Fix> fixes;
  std::vector<std::string> remarks;  // why a change that suggests itself would not help
};

// The view must show everything.
Remedies FindRemedies(const WaitingPod& waiting);

}  // namespace amvgpu::console
