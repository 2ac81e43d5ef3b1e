#pragma once

#include <mutex>

#include "base/log.h"
#include "base/worker.h"
#include "coordinator/options.h"
#include "kube/client.h"

namespace amvgpu {

// Compares the kube-scheduler in our pod with the API server. One that is too new waits for kinds
// that do not exist and binds nothing, while all its own probes pass. Thread-safe.
class SkewCheck {
 public:
  SkewCheck(const CoordinatorOptions& options, kube::Client& client);

  // Fails until the versions have been read once, and while they are too far apart.
  Status Readiness() const;

 private:
  Status Check();

  const CoordinatorOptions& options_;
  kube::Client& client_;
  mutable std::mutex mutex_;
  Status readiness_;  // guarded by mutex_
  log::Problem problem_;
  Worker worker_;
};

}  // namespace amvgpu
