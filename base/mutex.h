// A mutex that clang can check: mark each shared field ABSL_GUARDED_BY(its mutex), and the linter
// fails on any use without the lock.
#pragma once

#include <absl/base/thread_annotations.h>

#include <mutex>

#include "base/clock.h"

namespace amvgpu {

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  bool try_lock_until(Deadline deadline) ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    return mutex_.try_lock_until(deadline);
  }

  // Tells the analysis of a lock that it cannot follow: into a wait's predicate, or into an object
  // that carries the lock with it.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  std::timed_mutex mutex_;
};

// Holds the mutex while it lives. std::condition_variable_any can wait on it.
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() {}  // NOLINT(modernize-use-equals-default)

  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }

 private:
  std::unique_lock<Mutex> lock_;
};

}  // namespace amvgpu
