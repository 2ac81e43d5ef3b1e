#include "base/worker.h"

#include <algorithm>
#include <utility>

namespace amvgpu {

void Worker::Start(Step step, Duration shortest_rest) {
  thread_ = std::jthread([this, shortest_rest, run = std::move(step)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Duration rest = run(stop);
      MutexLock lock(mutex_);
      const Deadline earliest = After(std::min(shortest_rest, rest));
      wake_.wait_for(lock, stop, rest, [this] {
        mutex_.AssertHeld();
        return woken_;
      });
      if (Clock::now() < earliest) wake_.wait_until(lock, stop, earliest, [] { return false; });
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
