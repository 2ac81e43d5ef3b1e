#include "coordinator/core/leadership.h"

#include <limits>

namespace amvgpu {
namespace {

constexpr Time kWritesLandWithin = kBindTimeout + 1000;
// kube-scheduler renews the Lease every two seconds, and we may act on a renewal for ten.
constexpr Duration kLeaseIsQuietAfter{4000};

}  // namespace

Leadership::Leadership(kube::Client& client, const std::string& ns, const std::string& lease,
                       std::string identity, SharedScheduler& scheduler, Watches& watches)
    : identity_(std::move(identity)),
      started_(CalendarNow()),
      scheduler_(scheduler),
      watches_(watches),
      reread_at_(After(kLeaseIsQuietAfter)) {
  if (lease.empty()) {
    term_ = {.holder = "the only replica", .safe_until = std::numeric_limits<Time>::max()};
  } else {
    lease_.emplace(
        client, kube::Source{"Lease", ns, "metadata.name=" + lease},
        kube::Reflector::Handlers{[this](const json::value& object) { ObserveLease(object); },
                                  [this](const std::string&) { ObserveLease({}); }});
  }
  worker_.Start([this](const std::stop_token&) { return Step(); });
}

Leadership::~Leadership() { worker_.Stop(); }

void Leadership::ObserveLease(const json::value& lease) {
  const auto field = [&](std::string_view key) -> const json::value& {
    return At(lease, {"spec", key});
  };
  const std::string holder = AsString(field("holderIdentity"));
  const Time duration = AsInteger(field("leaseDurationSeconds")).value_or(0) * 1000;
  // The predecessor is another pod, or the process that we have replaced in this one.
  const Time acquired = ReadTime(field("acquireTime"));
  const bool has_predecessor =
      AsInteger(field("leaseTransitions")).value_or(0) > 0 || acquired < started_;
  reread_at_ = After(kLeaseIsQuietAfter);
  const MutexLock lock(mutex_);
  term_ = {.holder = holder.starts_with(identity_ + "_") ? holder : "",
           .safe_from = has_predecessor ? std::max(acquired, started_) + kWritesLandWithin : 0,
           .safe_until = ReadTime(field("renewTime")) + duration * 2 / 3};
  worker_.Wake();
}

// The Lease's times are from this machine's clock whenever it is ours.
Leadership::Term Leadership::Current() const {
  const MutexLock lock(mutex_);
  return CalendarNow() < term_.safe_until ? term_ : Term();
}

// If only our watch is silent, kube-scheduler keeps the Lease while we stand by, and no replica
// schedules. The pause grows, so that a slow answer is not always cut off.
void Leadership::RereadQuietLease() {
  const Deadline due = reread_at_;
  if (!lease_ || Clock::now() < due) return;
  if (lease_->state().fresh) reread_backoff_.Reset();
  reread_at_ = After(reread_backoff_.Next());
  lease_->Relist();
}

Duration Leadership::Step() {
  RereadQuietLease();
  const Term term = Current();
  if (term.holder != holder_) {
    if (phase_ == Phase::kLeading) {
      log::Info("standing by: the Lease has lapsed or passed on");
      scheduler_.Lock()->StopLeading();
      watches_.Relist();
      own_writes_end_ = CalendarNow() + kWritesLandWithin;
    }
    holder_ = term.holder;
    phase_ = holder_.empty() ? Phase::kStandingBy : Phase::kWaiting;
  }
  if (phase_ == Phase::kWaiting && CalendarNow() >= std::max(term.safe_from, own_writes_end_)) {
    if (lease_) watches_.Relist();
    phase_ = Phase::kListing;
  }
  if (phase_ == Phase::kListing && watches_.fresh()) {
    scheduler_.Lock()->StartLeading();
    log::Info("leading, as {}", holder_);
    phase_ = Phase::kLeading;
  }
  return phase_ == Phase::kWaiting || phase_ == Phase::kListing ? Duration(20) : Duration(1000);
}

}  // namespace amvgpu
