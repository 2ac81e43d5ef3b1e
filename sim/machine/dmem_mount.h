#pragma once

#include <memory>

#include "sim/machine/dmem.h"

namespace amvgpu::sim {

inline constexpr const char* kDmemMountPoint = "/sys/fs/dmem-cgroup";

// Shows the real cgroups as a v2 tree that has the dmem controller, through FUSE: a plain file
// could not refuse a write, or keep its other lines. This process must not use the mount itself.
class DmemMount {
 public:
  explicit DmemMount(Dmem& dmem);
  ~DmemMount();

  // Call ServeOneRequest when this is readable.
  int fd() const;
  void ServeOneRequest();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace amvgpu::sim
