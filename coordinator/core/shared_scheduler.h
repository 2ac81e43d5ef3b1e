#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>

#include "base/clock.h"
#include "policy/cluster.h"

namespace amvgpu {

// The coordinator's one snapshot, for many threads. No I/O may happen while it is held.
class SharedCluster {
 public:
  // Holds the lock, and on its end wakes the threads that have work now.
  class Access {
   public:
    explicit Access(SharedCluster& shared);
    Access(const Access&) = delete;
    ~Access();

    Cluster& operator*() const { return shared_.cluster_; }
    Cluster* operator->() const { return &shared_.cluster_; }

    // Each gives up the lock while it waits, and may return early.
    void AwaitDecisions(const std::stop_token& stop, Duration longest);
    void AwaitWrites(const std::stop_token& stop);
    void AwaitLead(Duration longest);

   private:
    SharedCluster& shared_;
    std::unique_lock<std::mutex> lock_;
  };

  explicit SharedCluster(Settings settings) : cluster_{.settings = std::move(settings)} {}

  Access Lock() { return Access(*this); }

  // Forgets everything, decisions included.
  void Reset();

 private:
  Time Now() const;

  // The snapshot's clock starts at the calendar's time, and never jumps.
  const std::chrono::system_clock::time_point started_at_ = std::chrono::system_clock::now();
  const Deadline started_ = Clock::now();

  std::mutex turnstile_;  // keeps a thread that locks in a loop from starving the others
  std::mutex mutex_;
  std::condition_variable_any decisions_;
  std::condition_variable_any writes_;
  std::condition_variable_any lead_;
  Cluster cluster_;  // guarded by mutex_
};

}  // namespace amvgpu
