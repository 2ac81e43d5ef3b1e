#pragma once

#include "base/worker.h"
#include "daemon/enforcement/usage_watch.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

// Tells the coordinator which pods are idle, through amvgpu.io/idle-since.
class IdleReporter {
 public:
  IdleReporter(const NodeWatcher& watcher, const UsageWatch& usage);

 private:
  Status Report();

  const NodeWatcher& watcher_;
  const UsageWatch& usage_;
  // By UID: how long a pod must be idle before that is reported. It grows for one that keeps
  // pausing, so that it does not cost two writes for each pause.
  std::map<std::string, Time> thresholds_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_look_;
};

}  // namespace amvgpu
