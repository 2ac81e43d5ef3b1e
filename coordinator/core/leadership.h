#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "coordinator/core/watches.h"

namespace amvgpu {

// Makes the scheduler lead while the kube-scheduler beside us holds its Lease. We run no election
// of our own, which could pick another pod. Thread-safe.
class Leadership {
 public:
  // With no `lease`, it always leads. `identity` is the host name that kube-scheduler sees.
  Leadership(kube::Client& client, const std::string& ns, const std::string& lease,
             std::string identity, SharedScheduler& scheduler, Watches& watches);
  ~Leadership();

  // Ask right before each write.
  bool MayWrite() const { return !Current().holder.empty(); }

 private:
  struct Term {
    std::string holder;  // empty unless it is ours
    Time safe_from = 0;  // when no predecessor's Binding can land any more
    Time safe_until = 0;
  };
  enum class Phase { kStandingBy, kWaiting, kListing, kLeading };

  void ObserveLease(const json::value& lease);
  Term Current() const;
  void RereadQuietLease();
  Duration Step();

  const std::string identity_;
  const Time started_;
  SharedScheduler& scheduler_;
  Watches& watches_;
  std::atomic<Deadline> reread_at_;
  kube::Backoff reread_backoff_{std::chrono::seconds(2), std::chrono::seconds(20)};

  mutable Mutex mutex_;
  Term term_ ABSL_GUARDED_BY(mutex_);

  Phase phase_ = Phase::kStandingBy;
  std::string holder_;
  Time own_writes_end_ = 0;
  Worker worker_;
  std::optional<kube::Reflector> lease_;
};

}  // namespace amvgpu
