#pragma once

#include <list>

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

 private:
  std::list<kube::Mirror> mirrors_;
};

}  // namespace amvgpu
