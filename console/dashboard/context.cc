#include "console/dashboard/context.h"

#include "console/views/summaries.h"

namespace amvgpu::console {
namespace {

constexpr Duration kCheckEvery{2000};
constexpr Duration kCheckLasts{3000};

}  // namespace

Context::Context(Connector connect) : connect_(std::move(connect)) {
  sampler_.Start([this](const std::stop_token& stop) { return Sample(stop); });
  checker_.Start([this](const std::stop_token&) { return Check(); });
}

StatusOr<std::shared_ptr<Session>> Context::Reach(Deadline deadline) {
  MutexLock lock(mutex_);
  const bool was_watched = Clock::now() < asked_at_ + 2 * kCheckLasts;
  asked_at_ = Clock::now();
  const Deadline recent = asked_at_ - kCheckLasts;
  if (checked_at_ < recent) checker_.Wake();
  // Requests must not pile up behind a cluster that does not answer.
  if (was_watched) RETURN_IF_ERROR(contact_);
  const bool is_checked = checked_.wait_until(lock, deadline, [&] {
    mutex_.AssertHeld();
    return checked_at_ >= recent;
  });
  RETURN_IF_ERROR(contact_);
  if (is_checked) return session_;
  return Unavailable(
      "{}", session_ == nullptr ? "still reading the cluster" : "the cluster does not answer");
}

void Context::NoteNewToken() {
  const MutexLock lock(mutex_);
  if (!IsLoginRefused(contact_)) return;
  contact_ = OkStatus();
  checked_at_ = {};
}

json::array Context::History() const {
  const MutexLock lock(mutex_);
  json::array history(history_.begin(), history_.end());
  return history;
}

Deadline Context::asked_at() const {
  const MutexLock lock(mutex_);
  return asked_at_;
}

StatusOr<std::shared_ptr<Session>> Context::Open() const {
  ASSIGN_OR_RETURN(Viewer viewer, connect_());
  auto session = std::make_shared<Session>(std::move(viewer));
  RETURN_IF_ERROR(session->Load(Session::Keep::kCurrent));
  RETURN_IF_ERROR(session->LoadOwners(Session::Keep::kCurrent));
  session->ResolveOwners("");
  return session;
}

Duration Context::Check() {
  MutexLock lock(mutex_);
  std::shared_ptr<Session> session = session_;
  lock.unlock();
  Status contact = session == nullptr ? OkStatus() : session->CheckCurrent();
  const bool has_other_rights = contact.code() == StatusCode::kAborted;
  if (has_other_rights || IsLoginRefused(contact)) {
    lock.lock();
    session_ = nullptr;
    checked_at_ = {};
    history_.clear();
    lock.unlock();
    session = nullptr;
  }
  const bool opens = session == nullptr && !IsLoginRefused(contact);
  if (opens) {
    const StatusOr<std::shared_ptr<Session>> opened = Open();
    contact = opened.status();
    session = opened.value_or(nullptr);
  }
  lock.lock();
  session_ = session;
  contact_ = contact;
  checked_at_ = Clock::now();
  checked_.notify_all();
  if (opens) sampler_.Wake();
  const bool is_watched = Clock::now() < asked_at_ + 5 * kCheckLasts;
  return is_watched ? kCheckEvery : 15 * kCheckEvery;
}

Duration Context::Sample(const std::stop_token& stop) {
  constexpr Time kKept = 3'600'000;
  constexpr Duration kShortestRest = std::chrono::seconds(3);
  constexpr Duration kRestPerNode{50};  // at most 20 requests a second
  MutexLock lock(mutex_);
  const std::shared_ptr<Session> session = contact_.ok() ? session_ : nullptr;
  lock.unlock();
  if (session == nullptr) return kShortestRest;

  session->RenewOwnProject();
  session->ResolveOwners("");
  session->MeasureUse({}, stop);
  size_t measured = 0;
  json::value totals = session->Look([&](const ClusterView& cluster) {
    measured = cluster.sees_all() ? cluster.use.size() : 0;
    return json::value(OverviewView(cluster).at("totals"));
  });
  const Time now = CalendarNow();
  totals.as_object()["time"] = now / 1000;
  lock.lock();
  if (session != session_) return kShortestRest;
  history_.push_back(std::move(totals));
  while (history_.front().at("time").as_int64() < (now - kKept) / 1000) history_.pop_front();
  return std::max<Duration>(kShortestRest, kRestPerNode * measured);
}

}  // namespace amvgpu::console
