#include "console/dashboard/context.h"

#include "console/views/summaries.h"

namespace amvgpu::console {

Status Context::Reach() {
  // Requests must not pile up behind a cluster that does not answer, and use up the server's
  // threads.
  const std::unique_lock connecting(connecting_, After(std::chrono::seconds(3)));
  if (!connecting) return Unavailable("still reading the cluster");
  if (session_ == nullptr) {
    ASSIGN_OR_RETURN(Viewer viewer, connect_());
    auto session = std::make_unique<Session>(std::move(viewer));
    RETURN_IF_ERROR(session->Load(Session::Keep::kCurrent));
    session_ = std::move(session);
    worker_.Start([this](const std::stop_token& stop) { return Sample(stop); });
  }
  const MutexLock lock(mutex_);
  return contact_;
}

json::array Context::History() const {
  const MutexLock lock(mutex_);
  json::array history(history_.begin(), history_.end());
  return history;
}

Duration Context::Sample(const std::stop_token& stop) {
  constexpr Time kKept = 3'600'000;
  constexpr Duration kShortestRest = std::chrono::seconds(3);
  constexpr Duration kRestPerNode{50};  // at most 20 requests a second
  const Status contact = session_->client().Get("/version", kube::Soon()).status();
  {
    const MutexLock lock(mutex_);
    contact_ = contact;
  }
  if (!contact.ok()) return kShortestRest;

  session_->MeasureUse({}, stop);
  session_->RenewOwnProject();
  return session_->Look([&](const ClusterView& cluster) {
    json::value totals = OverviewView(cluster).at("totals");
    totals.as_object()["time"] = cluster.now / 1000;
    const MutexLock lock(mutex_);
    history_.push_back(std::move(totals));
    while (history_.front().at("time").as_int64() < (cluster.now - kKept) / 1000)
      history_.pop_front();
    return std::max<Duration>(kShortestRest, kRestPerNode * std::ssize(cluster.use));
  });
}

}  // namespace amvgpu::console
