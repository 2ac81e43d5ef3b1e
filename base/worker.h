#pragma once

#include <condition_variable>
#include <functional>
#include <stop_token>
#include <thread>

#include "base/clock.h"
#include "base/mutex.h"

namespace amvgpu {

// A thread that runs one step again and again until it is destroyed. Declare it after
// everything that the step uses.
class Worker {
 public:
  // Returns how long to rest before the next run.
  using Step = std::function<Duration(const std::stop_token&)>;

  // Wake() ends no rest before `shortest_rest` has passed, so one run serves a burst of them.
  void Start(Step step, Duration shortest_rest = {});

  // Ends the current rest, or the next one if the step is running. Thread-safe.
  void Wake();

  // Waits for a running step. Wake() stays safe afterwards.
  void Stop();

 private:
  Mutex mutex_;
  std::condition_variable_any wake_;
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace amvgpu
