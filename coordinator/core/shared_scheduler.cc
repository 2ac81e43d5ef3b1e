#include "coordinator/core/shared_scheduler.h"

namespace amvgpu {
namespace {

bool WriteIsDue(const Scheduler& scheduler) {
  return scheduler.leading() && scheduler.HasWriteDue();
}
bool DecisionIsDue(const Scheduler& scheduler) {
  return scheduler.leading() && scheduler.HasWork();
}

}  // namespace

// The analysis cannot follow a lock that one function takes and another gives up.
void SharedScheduler::StopPeeks() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  const MutexLock turn(next_to_peek_);
  changes_.lock();
}

void SharedScheduler::AllowPeeks() ABSL_NO_THREAD_SAFETY_ANALYSIS { changes_.unlock(); }

void SharedScheduler::WriteLock::lock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  shared.mutex_.lock();
  shared.StopPeeks();
}

void SharedScheduler::WriteLock::unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  shared.AllowPeeks();
  shared.mutex_.unlock();
}

SharedScheduler::Access SharedScheduler::Lock() {
  const MutexLock turn(next_in_line_);
  return {*this, std::unique_lock(write_lock_)};
}

std::optional<SharedScheduler::Access> SharedScheduler::TryLock(Deadline deadline) {
  const std::unique_lock turn(next_in_line_, deadline);
  if (!turn) return std::nullopt;
  std::unique_lock lock(mutex_, deadline);
  if (!lock) return std::nullopt;
  lock.release();
  StopPeeks();
  return Access(*this, std::unique_lock(write_lock_, std::adopt_lock));
}

SharedScheduler::Access::Access(SharedScheduler& shared, std::unique_lock<WriteLock> lock)
    : shared_(shared), lock_(std::move(lock)) {
  (*this)->SetTime(shared_.Now());
}

SharedScheduler::Access::~Access() {
  if (!lock_) return;  // it has been moved
  const bool decide = DecisionIsDue(**this);
  const bool write = WriteIsDue(**this);
  const bool leading = (*this)->leading();
  lock_.unlock();
  if (decide) shared_.decisions_.notify_one();
  if (write) shared_.writes_.notify_one();
  if (leading) shared_.lead_.notify_all();
}

void SharedScheduler::Access::AwaitDecisions(const std::stop_token& stop, Duration longest) {
  shared_.decisions_.wait_for(lock_, stop, longest, [this] { return DecisionIsDue(**this); });
  (*this)->SetTime(shared_.Now());
}

// A write that falls due later is noticed at the next access, which the ticks make sure of.
void SharedScheduler::Access::AwaitWrites(const std::stop_token& stop) {
  shared_.writes_.wait(lock_, stop, [this] { return WriteIsDue(**this); });
  (*this)->SetTime(shared_.Now());
}

void SharedScheduler::Access::AwaitLead(Duration longest) {
  shared_.lead_.wait_for(lock_, longest, [this] { return (*this)->leading(); });
  (*this)->SetTime(shared_.Now());
}

Time SharedScheduler::Now() const {
  return std::chrono::duration_cast<Duration>(started_at_.time_since_epoch() +
                                              (Clock::now() - started_))
      .count();
}

}  // namespace amvgpu
