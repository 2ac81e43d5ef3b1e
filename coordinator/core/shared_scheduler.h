#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include "base/mutex.h"
#include "scheduler/scheduler.h"

namespace amvgpu {

// The coordinator's one scheduler, for many threads. No I/O may happen while it is held.
class SharedScheduler {
 public:
  // Holds the lock, and on its end wakes the threads that have work now.
  class Access {
   public:
    Access(Access&&) = default;
    ~Access();

    // The analysis cannot see that this object holds the lock.
    Scheduler& operator*() const ABSL_NO_THREAD_SAFETY_ANALYSIS { return shared_.scheduler_; }
    Scheduler* operator->() const { return &**this; }

    // Each gives up the lock while it waits, and may return early.
    void AwaitDecisions(const std::stop_token& stop, Duration longest);
    void AwaitWrites(const std::stop_token& stop);
    void AwaitLead(Duration longest);

   private:
    friend class SharedScheduler;
    Access(SharedScheduler& shared, std::unique_lock<Mutex> lock);

    SharedScheduler& shared_;
    std::unique_lock<Mutex> lock_;
  };

  explicit SharedScheduler(const Settings& settings) : settings_(settings), scheduler_(settings) {}

  const Settings& settings() const { return settings_; }

  Access Lock();
  // Nothing if others hold it until the deadline.
  std::optional<Access> TryLock(Deadline deadline);

 private:
  Time Now() const;

  const Settings settings_;
  // The scheduler's clock starts at the calendar's time, and never jumps.
  const std::chrono::system_clock::time_point started_at_ = std::chrono::system_clock::now();
  const Deadline started_ = Clock::now();

  Mutex next_in_line_;  // keeps a thread that locks in a loop from starving the others
  Mutex mutex_ ABSL_ACQUIRED_AFTER(next_in_line_);
  std::condition_variable_any decisions_;
  std::condition_variable_any writes_;
  std::condition_variable_any lead_;
  Scheduler scheduler_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
