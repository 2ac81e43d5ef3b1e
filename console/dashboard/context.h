// One cluster as one user sees it, followed from when the page first asks for it.
#pragma once

#include <condition_variable>
#include <deque>

#include "base/mutex.h"
#include "base/worker.h"
#include "console/live/session.h"

namespace amvgpu::console {

inline constexpr std::chrono::minutes kUnusedContextLasts{5};

// Thread-safe.
class Context {
 public:
  // It begins to connect at once.
  explicit Context(Connector connect);

  // Gives the session only if the cluster has just confirmed that the user has the rights with
  // which it was loaded. So nothing stale is shown, and nothing that is no longer theirs to see.
  StatusOr<std::shared_ptr<Session>> Reach(Deadline deadline);
  // Call it when the viewer has a new token, so that a refusal of the old one is forgotten.
  void NoteNewToken();
  // The overview's totals over the last hour, each with its time in seconds.
  json::array History() const;
  Deadline asked_at() const;

 private:
  Duration Check();
  StatusOr<std::shared_ptr<Session>> Open() const;
  Duration Sample(const std::stop_token& stop);

  const Connector connect_;
  mutable Mutex mutex_;
  std::condition_variable_any checked_;
  std::shared_ptr<Session> session_ ABSL_GUARDED_BY(mutex_);
  Status contact_ ABSL_GUARDED_BY(mutex_);
  Deadline checked_at_ ABSL_GUARDED_BY(mutex_);
  Deadline asked_at_ ABSL_GUARDED_BY(mutex_) = Clock::now();
  std::deque<json::value> history_ ABSL_GUARDED_BY(mutex_);
  Worker sampler_;
  Worker checker_;  // a connection through kubectl lives as long as the thread that has made it
};

}  // namespace amvgpu::console
