#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "base/change_signal.h"
#include "base/mutex.h"
#include "kube/reflector.h"

namespace amvgpu {

// As the Node's status states them.
struct NodeVersions {
  std::string kubelet;  // such as "v1.34.3"
  std::string runtime;  // such as "containerd://2.1.9"

  bool operator==(const NodeVersions&) const = default;
};

// Many parts read the pods at each change, so they share one constant copy. Never null.
using SharedPods = std::shared_ptr<const std::vector<Pod>>;

// This node's Node object and its GPU pods, as the API server has them. Thread-safe.
class NodeWatcher {
 public:
  // `has_coordinator` says that an admission policy guards names::kStateOfRunningPod. Its pods then
  // have the size that is in effect, and otherwise lack those annotations.
  NodeWatcher(kube::Client& client, std::string node_name, bool has_coordinator);

  // Fails until both have been listed, and while either is stale.
  Status Readiness() const;
  std::vector<kube::Reflector::State> states() const {
    return {node_reflector_.state(), pod_reflector_.state()};
  }

  // From the watches, which can be behind kubelet. pods() fails until the first list.
  std::optional<ClusterNode> node() const;
  std::optional<NodeVersions> versions() const;
  StatusOr<SharedPods> pods() const;
  SharedPods pods_or_none() const;
  std::optional<Pod> FindPod(const std::string& uid) const;
  // Whether a pod has one of these annotations.
  bool SomePodHas(std::initializer_list<const char*> keys) const;

  StatusOr<SharedPods> ReadPodsNow(Deadline deadline) const;

  StatusOr<Pod> ReadPodNow(const PodName& name, Deadline deadline) const;

  // An empty value removes its key.
  Status Annotate(const Pod& pod, const StringMap& annotations, Deadline deadline) const;

  // Of any pod on the node, with or without GPUs.
  std::set<PodName> names() const;
  std::optional<PodName> NameOf(const std::string& uid) const;
  std::vector<Pod> stopping_pods() const;  // those that are being deleted

  // Only for the annotations, labels and versions of the node, and for the fields that Pod keeps.
  const ChangeSignal& node_changed() const { return node_changed_; }
  const ChangeSignal& pods_changed() const { return pods_changed_; }
  const ChangeSignal& stopping_pods_changed() const { return stopping_pods_changed_; }

 private:
  Pod Read(const json::value& object) const;
  void SetNode(std::optional<ClusterNode> node, NodeVersions versions);
  void UpdatePod(Pod pod);
  void NoteStopping(const Pod& pod);
  void RemovePod(const std::string& uid);

  kube::Client& client_;
  const std::string node_name_;
  const bool has_coordinator_;
  ChangeSignal node_changed_;
  ChangeSignal pods_changed_;
  ChangeSignal stopping_pods_changed_;

  mutable Mutex mutex_;
  std::optional<ClusterNode> node_ ABSL_GUARDED_BY(mutex_);
  NodeVersions versions_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Pod> pods_ ABSL_GUARDED_BY(mutex_);
  mutable SharedPods shared_pods_ ABSL_GUARDED_BY(mutex_);  // null after a change
  std::map<std::string, Pod> stopping_pods_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, PodName> names_ ABSL_GUARDED_BY(mutex_);
  kube::Reflector node_reflector_;
  kube::Reflector pod_reflector_;
};

// Fails with kAborted if the node has changed, so that a newer value is safe.
Status RemoveAnnotation(kube::Client& client, const Node& node, const char* key);

}  // namespace amvgpu
