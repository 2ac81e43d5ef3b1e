// What happens to a new pod before it is stored.
#pragma once

#include <string>
#include <vector>

#include "api/pod.h"
#include "api/settings.h"
#include "base/status.h"

namespace amvgpu {

struct Admission {
  struct Limit {
    size_t container;  // a position in Pod::containers
    std::string name;
    std::string value;
  };

  bool set_scheduler = false;
  bool add_gate = false;  // see Receive in gate.h
  std::vector<Limit> add_limits;
  std::vector<Limit> drop_limits;
  std::string add_profile;  // for names::kUseProfile
  std::vector<std::string> drop_annotations;
  std::vector<std::string> warnings;
};

// Makes the changes to `pod`, and lists them. An error refuses the pod, and says how to mend it.
StatusOr<Admission> Admit(Pod& pod, const Settings& settings);

}  // namespace amvgpu
