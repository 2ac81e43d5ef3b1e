#pragma once

#include "base/worker.h"
#include "coordinator/core/shared_scheduler.h"

namespace amvgpu {

// Runs the scheduler's cycle and its timeouts.
class SchedulerLoop {
 public:
  explicit SchedulerLoop(SharedScheduler& scheduler);

 private:
  void Step(const std::stop_token& stop);

  SharedScheduler& scheduler_;
  Time next_tick_ = 0;
  Time next_sweep_ = 0;
  Worker worker_;
};

}  // namespace amvgpu
