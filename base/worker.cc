#include "base/worker.h"

#include <utility>

namespace amvgpu {

void Worker::Start(Step step) {
  thread_ = std::jthread([this, run = std::move(step)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Duration rest = run(stop);
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, stop, rest, [this] { return woken_; });
      woken_ = false;
    }
  });
}

void Worker::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  wake_.notify_one();
}

void Worker::Stop() { thread_ = {}; }

}  // namespace amvgpu
