#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

#include "base/clock.h"

namespace amvgpu {

// A thread that runs one step again and again until it is destroyed. Declare it after
// everything that the step uses.
class Worker {
 public:
  // Returns how long to rest before the next run.
  using Step = std::function<Duration(const std::stop_token&)>;

  void Start(Step step);

  // Ends the current rest, or the next one if the step is running. Thread-safe.
  void Wake();

  // Waits for a running step. Wake() stays safe afterwards.
  void Stop();

 private:
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool woken_ = false;  // guarded by mutex_
  std::jthread thread_;
};

}  // namespace amvgpu
