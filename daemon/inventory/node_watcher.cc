#include "daemon/inventory/node_watcher.h"

#include "api/names.h"
#include "api/requests.h"
#include "api/resize.h"
#include "base/collections.h"
#include "model/profile.h"
#include "model/request.h"

namespace amvgpu {
namespace {

NodeVersions ReadNodeVersions(const json::value& node) {
  const json::value& info = At(node, {"status", "nodeInfo"});
  return {AsString(At(info, {"kubeletVersion"})), AsString(At(info, {"containerRuntimeVersion"}))};
}

SharedPods Share(std::vector<Pod> pods) {
  return std::make_shared<const std::vector<Pod>>(std::move(pods));
}

}  // namespace

NodeWatcher::NodeWatcher(kube::Client& client, std::string node_name, bool has_coordinator)
    : client_(client),
      node_name_(std::move(node_name)),
      has_coordinator_(has_coordinator),
      node_reflector_(client, {"Node", "", "metadata.name=" + node_name_},
                      {.update =
                           [this](const json::value& object) {
                             SetNode(ReadClusterNode(object), ReadNodeVersions(object));
                           },
                       .remove =
                           [this](const std::string& uid) {
                             if (node().value_or(ClusterNode()).uid == uid)
                               SetNode(std::nullopt, {});
                           }}),
      pod_reflector_(client, {"Pod", "", "spec.nodeName=" + node_name_},
                     {.update = [this](const json::value& object) { UpdatePod(Read(object)); },
                      .remove = [this](const std::string& uid) { RemovePod(uid); },
                      .listed = [this] { pods_changed_.Notify(); }}) {}

Pod NodeWatcher::Read(const json::value& object) const {
  Pod pod = ReadPod(object);
  if (has_coordinator_) {
    ApplySizeInEffect(pod);
  } else {
    for (const char* key : names::kStateOfRunningPod) pod.annotations.erase(key);
  }
  return pod;
}

std::optional<Pod> NodeWatcher::FindPod(const std::string& uid) const {
  const MutexLock lock(mutex_);
  const Pod* const pod = Find(pods_, uid);
  return pod == nullptr ? std::nullopt : std::optional(*pod);
}

bool NodeWatcher::SomePodHas(std::initializer_list<const char*> keys) const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(pods_, [&](const auto& entry) {
    return std::ranges::any_of(
        keys, [&](const char* key) { return entry.second.annotations.contains(key); });
  });
}

Status NodeWatcher::Readiness() const {
  RETURN_IF_ERROR(node_reflector_.CheckCurrent());
  return pod_reflector_.CheckCurrent();
}

std::optional<ClusterNode> NodeWatcher::node() const {
  const MutexLock lock(mutex_);
  return node_;
}

std::optional<NodeVersions> NodeWatcher::versions() const {
  const MutexLock lock(mutex_);
  return node_ ? std::optional(versions_) : std::nullopt;
}

StatusOr<SharedPods> NodeWatcher::pods() const {
  if (!pod_reflector_.synced())
    return Unavailable("the API server has not listed this node's pods yet");
  const MutexLock lock(mutex_);
  if (shared_pods_) return shared_pods_;
  std::vector<Pod> pods;
  pods.reserve(pods_.size());
  for (const auto& [uid, pod] : pods_) pods.push_back(pod);
  return shared_pods_ = Share(std::move(pods));
}

SharedPods NodeWatcher::pods_or_none() const { return pods().value_or(Share({})); }

StatusOr<SharedPods> NodeWatcher::ReadPodsNow(Deadline deadline) const {
  std::vector<Pod> pods;
  const auto keep = [&](const json::value& object) {
    if (Pod pod = Read(object); AsksForGpus(pod)) pods.push_back(std::move(pod));
  };
  RETURN_IF_ERROR(client_.List(kube::PodsOfNodePath(node_name_), keep, deadline).status());
  return Share(std::move(pods));
}

StatusOr<Pod> NodeWatcher::ReadPodNow(const PodName& name, Deadline deadline) const {
  ASSIGN_OR_RETURN(const json::value object, client_.Get(kube::PodPath(name), deadline));
  return Read(object);
}

Status NodeWatcher::Annotate(const Pod& pod, const StringMap& annotations,
                             Deadline deadline) const {
  return client_
      .MergePatch(kube::PodPath(pod.name), kube::AnnotationChanges(annotations, pod.uid), deadline)
      .status();
}

std::set<PodName> NodeWatcher::names() const {
  const MutexLock lock(mutex_);
  std::set<PodName> all;
  for (const auto& [uid, name] : names_) all.insert(name);
  return all;
}

void NodeWatcher::SetNode(std::optional<ClusterNode> node, NodeVersions versions) {
  MutexLock lock(mutex_);
  const bool same = node && node_ && node->annotations == node_->annotations &&
                    node->labels == node_->labels && versions == versions_;
  versions_ = std::move(versions);
  node_ = std::move(node);
  lock.unlock();
  if (!same) node_changed_.Notify();
}

std::vector<Pod> NodeWatcher::stopping_pods() const {
  const MutexLock lock(mutex_);
  std::vector<Pod> pods;
  pods.reserve(stopping_pods_.size());
  for (const auto& [uid, pod] : stopping_pods_) pods.push_back(pod);
  return pods;
}

void NodeWatcher::NoteStopping(const Pod& pod) {
  MutexLock lock(mutex_);
  stopping_pods_[pod.uid] = pod;
  lock.unlock();
  stopping_pods_changed_.Notify();
}

void NodeWatcher::UpdatePod(Pod pod) {
  if (pod.deleting) NoteStopping(pod);
  MutexLock lock(mutex_);
  names_[pod.uid] = pod.name;
  if (!AsksForGpus(pod)) return;
  Pod& known = pods_[pod.uid];
  if (known == pod) return;
  known = std::move(pod);
  shared_pods_.reset();
  lock.unlock();
  pods_changed_.Notify();
}

void NodeWatcher::RemovePod(const std::string& uid) {
  MutexLock lock(mutex_);
  names_.erase(uid);
  stopping_pods_.erase(uid);
  const bool was_known = pods_.erase(uid) > 0;
  if (was_known) shared_pods_.reset();
  lock.unlock();
  if (was_known) pods_changed_.Notify();
}

std::optional<PodName> NodeWatcher::NameOf(const std::string& uid) const {
  const MutexLock lock(mutex_);
  const PodName* const name = Find(names_, uid);
  return name == nullptr ? std::nullopt : std::optional(*name);
}

Status RemoveAnnotation(kube::Client& client, const Node& node, const char* key) {
  const json::object metadata = {{"resourceVersion", node.version},
                                 {"annotations", json::object{{key, nullptr}}}};
  return client
      .MergePatch(kube::NodePath(node.name), json::object{{"metadata", metadata}}, kube::Soon())
      .status();
}

}  // namespace amvgpu
