#pragma once

#include <string>

#include "base/mutex.h"
#include "base/status.h"

namespace amvgpu {

// Asks the container runtime whether it has CDI, where its version does not tell. Thread-safe.
class RuntimeProbe {
 public:
  explicit RuntimeProbe(std::string socket) : socket_(std::move(socket)) {}

  // As CheckRuntimeHasCdi, from an answer that is no older than `age`. While the runtime does not
  // answer, as in a restart, its last answer stands.
  Status Check(const std::string& runtime_version, Duration age);

 private:
  const std::string socket_;
  Mutex mutex_;
  std::string asked_version_ ABSL_GUARDED_BY(mutex_);
  Deadline asked_at_ ABSL_GUARDED_BY(mutex_);
  StatusOr<bool> setting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
