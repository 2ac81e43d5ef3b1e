#include "coordinator/core/scheduler_loop.h"

namespace amvgpu {

SchedulerLoop::SchedulerLoop(SharedScheduler& scheduler) : scheduler_(scheduler) {
  worker_.Start([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) Step(stop);
    return Duration(0);
  });
}

void SchedulerLoop::Step(const std::stop_token& stop) {
  auto scheduler = scheduler_.Lock();
  scheduler.AwaitDecisions(stop, Duration(next_tick_ - scheduler->cache().now()));
  if (scheduler->cache().now() >= next_sweep_) {
    scheduler->Sweep();
    next_sweep_ = scheduler->cache().now() + 60'000;
  }
  if (scheduler->cache().now() >= next_tick_) {
    if (scheduler->leading()) scheduler->Tick();
    next_tick_ = scheduler->cache().now() + 1000;
  }
  const Workload* const workload = scheduler->leading() ? scheduler->TakeNext() : nullptr;
  if (workload == nullptr) return;
  scheduler->Conclude(workload->queue, scheduler.Read([&](const Scheduler& unchanging) {
    return unchanging.Decide(*workload);
  }));
}

}  // namespace amvgpu
