#pragma once

#include <absl/cleanup/cleanup.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include "base/mutex.h"
#include "scheduler/scheduler.h"

namespace amvgpu {

// The coordinator's one scheduler, for many threads. No I/O may happen while it is held.
class SharedScheduler {
  // The lock, and with it the right to make changes, which Peek waits for.
  struct WriteLock {
    void lock();
    void unlock();

    SharedScheduler& shared;
  };

 public:
  // Holds the lock, and on its end wakes the threads that have work now.
  class Access {
   public:
    Access(Access&&) = default;
    ~Access();

    // The analysis cannot see that this object holds the lock.
    Scheduler& operator*() const ABSL_NO_THREAD_SAFETY_ANALYSIS { return shared_.scheduler_; }
    Scheduler* operator->() const { return &**this; }

    // For long work that changes nothing. Peek need not wait for it.
    template <typename Work>
    auto Read(const Work& work) {
      shared_.AllowPeeks();
      const absl::Cleanup resume = [this] { shared_.StopPeeks(); };
      return work(std::as_const(**this));
    }

    // Each gives up the lock while it waits, and may return early.
    void AwaitDecisions(const std::stop_token& stop, Duration longest);
    void AwaitWrites(const std::stop_token& stop);
    void AwaitLead(Duration longest);

   private:
    friend class SharedScheduler;
    Access(SharedScheduler& shared, std::unique_lock<WriteLock> lock);

    SharedScheduler& shared_;
    std::unique_lock<WriteLock> lock_;
  };

  explicit SharedScheduler(const Settings& settings) : settings_(settings), scheduler_(settings) {}

  const Settings& settings() const { return settings_; }

  Access Lock();
  // Nothing if others hold it until the deadline.
  std::optional<Access> TryLock(Deadline deadline);

  // A short look at the cache, which waits for no decision. It may run beside Access::Read, so it
  // must use none of the cache's memos. The cache's time may be a second old.
  template <typename Look>
  auto Peek(const Look& look) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    const MutexLock turn(next_to_peek_);
    const MutexLock lock(changes_);
    return look(scheduler_.cache());
  }

 private:
  Time Now() const;
  void StopPeeks();
  void AllowPeeks();

  const Settings settings_;
  // The scheduler's clock starts at the calendar's time, and never jumps.
  const std::chrono::system_clock::time_point started_at_ = std::chrono::system_clock::now();
  const Deadline started_ = Clock::now();

  Mutex next_in_line_;  // keeps a thread that locks in a loop from starving the others
  Mutex mutex_ ABSL_ACQUIRED_AFTER(next_in_line_);
  Mutex next_to_peek_ ABSL_ACQUIRED_AFTER(mutex_);  // lets Peek go before the next change
  Mutex changes_ ABSL_ACQUIRED_AFTER(next_to_peek_);
  WriteLock write_lock_{*this};
  std::condition_variable_any decisions_;
  std::condition_variable_any writes_;
  std::condition_variable_any lead_;
  Scheduler scheduler_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
