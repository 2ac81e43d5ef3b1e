#include "coordinator/core/shared_scheduler.h"

#include "policy/gate.h"
#include "policy/writes.h"

namespace amvgpu {
namespace {

bool WriteIsDue(const Cluster& cluster) {
  return cluster.leading && NextWriteTime(cluster).value_or(cluster.now + 1) <= cluster.now;
}
bool DecisionIsDue(const Cluster& cluster) {
  return cluster.leading && HasDecisionsToMake(cluster);
}

}  // namespace

SharedCluster::Access::Access(SharedCluster& shared) : shared_(shared) {
  const std::lock_guard turn(shared_.turnstile_);
  lock_ = std::unique_lock(shared_.mutex_);
  shared_.cluster_.now = shared_.Now();
}

SharedCluster::Access::~Access() {
  const bool decide = DecisionIsDue(**this);
  const bool write = WriteIsDue(**this);
  const bool leading = (*this)->leading;
  lock_.unlock();
  if (decide) shared_.decisions_.notify_one();
  if (write) shared_.writes_.notify_one();
  if (leading) shared_.lead_.notify_all();
}

void SharedCluster::Access::AwaitDecisions(const std::stop_token& stop, Duration longest) {
  shared_.decisions_.wait_for(lock_, stop, longest, [this] { return DecisionIsDue(**this); });
  (*this)->now = shared_.Now();
}

// A write that falls due later is noticed at the next access, which the ticks make sure of.
void SharedCluster::Access::AwaitWrites(const std::stop_token& stop) {
  shared_.writes_.wait(lock_, stop, [this] { return WriteIsDue(**this); });
  (*this)->now = shared_.Now();
}

void SharedCluster::Access::AwaitLead(Duration longest) {
  shared_.lead_.wait_for(lock_, longest, [this] { return (*this)->leading; });
  (*this)->now = shared_.Now();
}

void SharedCluster::Reset() {
  const Access cluster = Lock();
  *cluster = {
      .settings = cluster->settings, .now = cluster->now, .preemptions = cluster->preemptions};
}

Time SharedCluster::Now() const {
  return std::chrono::duration_cast<Duration>(started_at_.time_since_epoch() +
                                              (Clock::now() - started_))
      .count();
}

}  // namespace amvgpu
