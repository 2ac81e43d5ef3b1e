#include "base/worker.h"

#include <utility>

namespace amvgpu {

void Worker::Start(Step step) {
  thread_ = std::jthread([this, run = std::move(step)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Duration rest = run(stop);
      MutexLock lock(mutex_);
      wake_.wait_for(lock, stop, rest, [this] {
        mutex_.AssertHeld();
        return woken_;
      });
      woken_ = false;
    }
  });
}

void Worker::Wake() {
  const MutexLock lock(mutex_);
  woken_ = true;
  wake_.notify_one();
}

void Worker::Stop() { thread_ = {}; }

}  // namespace amvgpu
