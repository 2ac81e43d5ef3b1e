// What happens to a new pod before it is stored.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "model/pod.h"

namespace amvgpu {

struct Admission {
  bool set_scheduler = false;
  std::vector<size_t> give_one_card;  // positions in Pod::containers
  std::vector<std::string> drop_annotations;
  std::vector<std::string> warnings;
};

// An error refuses the pod, and says how to mend it.
StatusOr<Admission> Admit(const Pod& pod, const std::string& scheduler);

}  // namespace amvgpu
