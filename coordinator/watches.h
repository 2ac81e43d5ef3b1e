#pragma once

#include <list>

#include "base/change_signal.h"
#include "coordinator/shared_cluster.h"
#include "kube/mirror.h"

namespace amvgpu {

// Feeds the snapshot from the API server. Thread-safe.
class Watches {
 public:
  Watches(kube::Client& client, SharedCluster& cluster);

  // Whether everything has been listed once, and whether since the last Relist.
  bool synced() const;
  bool fresh() const;
  void Relist();

  // Of Projects and LocalQueues.
  const ChangeSignal& quota_changes() const { return quota_changes_; }

 private:
  void WatchKind(kube::Client& client, SharedCluster& cluster, const std::string& kind,
                 const char* kueue_version = "v1beta2");

  ChangeSignal quota_changes_;
  std::list<kube::Mirror> mirrors_;
};

}  // namespace amvgpu
