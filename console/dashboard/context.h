// One kubeconfig context, followed from when the page first asks for it.
#pragma once

#include <deque>

#include "base/worker.h"
#include "console/live/session.h"

namespace amvgpu::console {

// Thread-safe.
class Context {
 public:
  Context(Access access, std::string ns) : access_(std::move(access)), ns_(std::move(ns)) {}

  // Connects if need be. It fails while the cluster does not answer, so that nothing stale is
  // shown.
  Status Reach();
  // Call after Reach has passed.
  Session& session() { return *session_; }
  // The overview's totals over the last hour, each with its time in seconds.
  json::array History() const;

 private:
  Duration Sample(const std::stop_token& stop);

  const Access access_;
  const std::string ns_;
  std::timed_mutex connecting_;
  std::unique_ptr<Session> session_;  // set once, under connecting_
  mutable std::mutex mutex_;
  Status contact_;                   // guarded by mutex_
  std::deque<json::value> history_;  // guarded by mutex_
  Worker worker_;
};

}  // namespace amvgpu::console
