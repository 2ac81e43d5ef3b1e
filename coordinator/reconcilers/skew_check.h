#pragma once

#include "base/log.h"
#include "base/mutex.h"
#include "base/worker.h"
#include "kube/client.h"

namespace amvgpu {

// Compares the kube-scheduler in our pod with the API server. One that is too new waits for kinds
// that do not exist and binds nothing, while all its own probes pass. Thread-safe.
class SkewCheck {
 public:
  // Without a name for `own_pod`, it checks nothing.
  SkewCheck(PodName own_pod, bool corrects_image, kube::Client& client);

  // Fails until the versions have been read once, and while they are too far apart.
  Status Readiness() const;

 private:
  Status Check();

  const PodName own_pod_;
  const bool corrects_image_;
  kube::Client& client_;
  mutable Mutex mutex_;
  Status readiness_ ABSL_GUARDED_BY(mutex_);
  log::Problem problem_;
  Worker worker_;
};

}  // namespace amvgpu
