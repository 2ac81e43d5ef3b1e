#pragma once

#include <map>
#include <string>

#include "base/clock.h"
#include "base/status.h"
#include "model/pod.h"

namespace amvgpu {

// Chooses how to refuse a pod. An error from Allocate fails it, and its controller then makes
// another at once, many times a second. A pod that is admitted and never started stays, with the
// reason in its status, until someone mends its template. Not thread-safe.
class Refusals {
 public:
  // Records the refusal. True if a replacement would be refused too: because the pod itself is
  // invalid (kInvalidArgument), or because its predecessors have just been refused.
  bool ShouldKeepPending(const Pod& pod, const Status& refusal, Deadline now);

 private:
  struct Recent {
    int count = 0;
    Deadline forget_at;
  };

  std::map<std::string, Recent> by_controller_;
};

}  // namespace amvgpu
