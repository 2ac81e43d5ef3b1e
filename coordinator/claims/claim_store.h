#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "api/resource_claim.h"
#include "api/settings.h"
#include "base/change_signal.h"
#include "base/mutex.h"
#include "kube/client.h"
#include "kube/reflector.h"

namespace amvgpu {

// The pods that have claims and no node yet, and the objects that they refer to. Thread-safe.
class ClaimStore {
 public:
  // It watches those objects only under delivery through DRA. Otherwise it reads them when asked.
  ClaimStore(kube::Client& client, Delivery delivery);

  void UpdatePod(const ClusterPod& pod);
  void RemovePod(const std::string& uid);
  std::vector<ClusterPod> PodsWhere(const std::function<bool(const ClusterPod&)>& test) const;
  // Waits until the pod is known, and its claims have been made from their templates.
  StatusOr<ClusterPod> AwaitPod(const std::string& uid, Deadline deadline) const;

  // From the watch if that has it, and else from the API server.
  StatusOr<json::value> Get(const ObjectKey& key, Deadline deadline) const;
  // It reads each object once, so only its first use of one can block. An object that cannot be
  // read counts as missing.
  ClaimLookup LookupIn(const std::string& ns, Deadline deadline) const;

  std::vector<kube::Reflector::State> states() const;
  // For the pods, and for new objects.
  const ChangeSignal& changed() const { return changed_; }

 private:
  void UpdateObject(const std::string& kind, const json::value& object);
  void RemoveObject(const std::string& uid);

  kube::Client& client_;
  ChangeSignal changed_;

  mutable Mutex mutex_;
  mutable std::condition_variable_any pod_changed_;
  std::map<std::string, ClusterPod> pods_ ABSL_GUARDED_BY(mutex_);    // by UID
  std::map<ObjectKey, std::string> objects_ ABSL_GUARDED_BY(mutex_);  // as text, which is smaller
  std::map<std::string, ObjectKey> keys_ ABSL_GUARDED_BY(mutex_);     // by UID

  std::list<kube::Reflector> reflectors_;
};

}  // namespace amvgpu
