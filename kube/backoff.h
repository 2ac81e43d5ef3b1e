// How long to wait before the API server is asked again.
#pragma once

#include <optional>

#include "base/clock.h"
#include "base/status.h"

namespace amvgpu::kube {

// An error carries the pause that the server has asked for, if it has asked for one.
Status WithRetryAfter(Status status, Duration pause);
std::optional<Duration> RetryAfter(const Status& status);

// Between one and one and a half times `pause`, so that many nodes do not all ask at once.
Duration Jittered(Duration pause);

// Pauses that double after each failure. Not thread-safe.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}

  // Jittered, and never shorter than the server has asked for in `failure`.
  Duration Next(const Status& failure = OkStatus());
  void Reset() { next_ = first_; }

 private:
  const Duration first_;
  const Duration longest_;
  Duration next_;
};

}  // namespace amvgpu::kube
