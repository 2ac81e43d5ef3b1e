#pragma once

#include "base/mutex.h"
#include "console/views/cluster_view.h"
#include "kube/client.h"

namespace amvgpu::console {

// Reads owners of any kind, whose paths it finds by the API server's discovery. Thread-safe.
class OwnerLookup {
 public:
  explicit OwnerLookup(kube::Client& client) : client_(client) {}

  // `wanted` has each one's API version. One that is hidden or gone has no parent. So that no call
  // takes long, it leaves some of very many new ones to the next.
  std::map<ObjectKey, OwnerView> Find(const std::map<ObjectKey, std::string>& wanted);

 private:
  struct Known {
    OwnerView owner;
    Deadline until;
  };

  // Empty if the cluster has no such kind in its namespaces.
  std::string PathOf(const ObjectKey& key, const std::string& api_version)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  kube::Client& client_;
  Mutex mutex_;
  std::map<std::string, json::value> resources_ ABSL_GUARDED_BY(mutex_);  // by API version
  std::map<ObjectKey, Known> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu::console
