// One cluster, followed from when the page first asks for it.
#pragma once

#include <deque>

#include "base/mutex.h"
#include "base/worker.h"
#include "console/live/session.h"

namespace amvgpu::console {

// Thread-safe.
class Context {
 public:
  explicit Context(Connector connect) : connect_(std::move(connect)) {}

  // Connects if need be. It fails while the cluster does not answer, so that nothing stale is
  // shown.
  Status Reach();
  // Call after Reach has passed.
  Session& session() { return *session_; }
  // The overview's totals over the last hour, each with its time in seconds.
  json::array History() const;

 private:
  Duration Sample(const std::stop_token& stop);

  const Connector connect_;
  Mutex connecting_;
  std::unique_ptr<Session> session_;  // set once, under connecting_
  mutable Mutex mutex_;
  Status contact_ ABSL_GUARDED_BY(mutex_);
  std::deque<json::value> history_ ABSL_GUARDED_BY(mutex_);
  Worker worker_;
};

}  // namespace amvgpu::console
