#pragma once

#include "base/worker.h"
#include "coordinator/core/shared_scheduler.h"

namespace amvgpu {

// Runs the gate and the clock.
class SchedulerLoop {
 public:
  explicit SchedulerLoop(SharedCluster& cluster);

 private:
  void Step(const std::stop_token& stop);

  SharedCluster& cluster_;
  Time next_tick_ = 0;
  Time next_sweep_ = 0;
  Worker worker_;
};

}  // namespace amvgpu
