#pragma once

#include <sys/resource.h>

namespace amvgpu {

// Lowers one of this process's resource limits while it lives. Unlike modes, they bind root too.
class LoweredLimit {
 public:
  LoweredLimit(int resource, rlim_t limit) : resource_(resource) {
    getrlimit(resource_, &before_);
    const rlimit lowered{limit, before_.rlim_max};
    setrlimit(resource_, &lowered);
  }
  LoweredLimit(const LoweredLimit&) = delete;
  ~LoweredLimit() { setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

}  // namespace amvgpu
