#include "coordinator/core/scheduler_loop.h"

#include "policy/gate.h"
#include "policy/upkeep.h"

namespace amvgpu {

SchedulerLoop::SchedulerLoop(SharedCluster& cluster) : cluster_(cluster) {
  worker_.Start([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) Step(stop);
    return Duration(0);
  });
}

void SchedulerLoop::Step(const std::stop_token& stop) {
  auto cluster = cluster_.Lock();
  cluster.AwaitDecisions(stop, Duration(next_tick_ - cluster->now));
  if (cluster->now >= next_sweep_) {
    Sweep(*cluster);
    next_sweep_ = cluster->now + 60'000;
  }
  if (cluster->now >= next_tick_) {
    if (cluster->leading) Tick(*cluster);
    next_tick_ = cluster->now + 1000;
  }
  if (cluster->leading) Decide(*cluster);
}

}  // namespace amvgpu
