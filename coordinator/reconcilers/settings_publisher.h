#pragma once

#include "api/settings.h"
#include "base/log.h"
#include "base/worker.h"
#include "kube/client.h"

namespace amvgpu {

// Writes the coordinator's settings on its own pod, so that `explain` and `plan --live` decide as
// it does, wherever the settings came from.
class SettingsPublisher {
 public:
  // Without a name for `own_pod`, it does nothing.
  SettingsPublisher(kube::Client& client, const PodName& own_pod, const Settings& settings);

 private:
  log::Problem problem_;
  Worker worker_;
};

}  // namespace amvgpu
