#include "coordinator/claims/claim_store.h"

#include <algorithm>
#include <memory>

#include "api/metadata.h"
#include "base/collections.h"
#include "kube/paths.h"

namespace amvgpu {

ClaimStore::ClaimStore(kube::Client& client, Delivery delivery) : client_(client) {
  if (delivery != Delivery::kDra) return;
  for (const char* kind : {"DeviceClass", "ResourceClaimTemplate", "ResourceClaim"})
    reflectors_.emplace_back(
        client, kube::Source{kind},
        kube::Reflector::Handlers{
            [this, kind](const json::value& object) { UpdateObject(kind, object); },
            [this](const std::string& uid) { RemoveObject(uid); }});
}

void ClaimStore::UpdatePod(const ClusterPod& pod) {
  if (pod.claims.empty() && !IsByClaim(pod)) return;
  if (!pod.node.empty() || pod.deleting || pod.finished() ||
      (!pod.awaits_claims && !IsByClaim(pod)))
    return RemovePod(pod.uid);
  MutexLock lock(mutex_);
  pods_.insert_or_assign(pod.uid, pod);
  lock.unlock();
  pod_changed_.notify_all();
  changed_.Notify();
}

void ClaimStore::RemovePod(const std::string& uid) {
  const MutexLock lock(mutex_);
  pods_.erase(uid);
}

std::vector<ClusterPod> ClaimStore::PodsWhere(
    const std::function<bool(const ClusterPod&)>& test) const {
  const MutexLock lock(mutex_);
  std::vector<ClusterPod> pods;
  for (const auto& [uid, pod] : pods_) {
    if (test(pod)) pods.push_back(pod);
  }
  return pods;
}

StatusOr<ClusterPod> ClaimStore::AwaitPod(const std::string& uid, Deadline deadline) const {
  MutexLock lock(mutex_);
  const ClusterPod* pod = nullptr;
  const auto is_complete = [&] {
    mutex_.AssertHeld();
    pod = Find(pods_, uid);
    return pod != nullptr && FindBy(pod->claims, &PodClaim::claim, "") == nullptr;
  };
  if (pod_changed_.wait_until(lock, deadline, is_complete)) return *pod;
  if (pod == nullptr) return Unavailable("the pod is bound or deleted already");
  return Unavailable(
      "no ResourceClaim has been made from the template {} yet; see the pod's events",
      FindBy(pod->claims, &PodClaim::claim, "")->template_name);
}

StatusOr<json::value> ClaimStore::Get(const ObjectKey& key, Deadline deadline) const {
  MutexLock lock(mutex_);
  if (const std::string* const text = Find(objects_, key)) return ParseJson(*text);
  lock.unlock();
  return client_.Get(kube::ObjectPath(key), deadline);
}

ClaimLookup ClaimStore::LookupIn(const std::string& ns, Deadline deadline) const {
  const auto seen = std::make_shared<std::map<ObjectKey, json::value>>();
  return [this, ns, deadline, seen](const std::string& kind, const std::string& name) {
    const auto [entry, is_new] = seen->try_emplace({kind, kind == "DeviceClass" ? "" : ns, name});
    if (is_new && !name.empty())
      entry->second = Get(entry->first, deadline).value_or(json::value());
    return entry->second.is_null() ? nullptr : &entry->second;
  };
}

std::vector<kube::Reflector::State> ClaimStore::states() const {
  std::vector<kube::Reflector::State> states;
  states.reserve(reflectors_.size());
  for (const kube::Reflector& reflector : reflectors_) states.push_back(reflector.state());
  return states;
}

void ClaimStore::UpdateObject(const std::string& kind, const json::value& object) {
  const auto field = [&](std::string_view key) { return AsString(At(object, {"metadata", key})); };
  // Most claims belong to one pod, and nobody asks for them again once they are allocated.
  if (!At(object, {"status", "allocation"}).is_null() &&
      At(ControllerOf(object), {"kind"}) == "Pod")
    return RemoveObject(field("uid"));
  json::value lean(object, json::storage_ptr());
  lean.at("metadata").as_object().erase("managedFields");
  const ObjectKey key{kind, field("namespace"), field("name")};
  MutexLock lock(mutex_);
  objects_[key] = ToText(lean);
  const bool is_new = keys_.insert_or_assign(field("uid"), key).second;
  lock.unlock();
  if (is_new) changed_.Notify();
}

void ClaimStore::RemoveObject(const std::string& uid) {
  const MutexLock lock(mutex_);
  if (const auto entry = keys_.extract(uid)) objects_.erase(entry.mapped());
}

}  // namespace amvgpu
