#include "console/views/owners.h"

#include "api/metadata.h"
#include "api/placeholder_pod.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/manifests/manifests.h"

namespace amvgpu::console {
namespace {

const OwnerView* FindOwner(const ClusterView& cluster, const ObjectKey& key) {
  const OwnerView* const followed = Find(cluster.owners, key);
  return followed != nullptr ? followed : Find(cluster.further_owners, key);
}

// Where the chain leads through another pod, a label names the owner.
ObjectKey OwnerKeyOf(const PodView& pod) {
  const OwnerName& owner = pod.owner.top_owner.kind.empty() ? pod.owner.owner : pod.owner.top_owner;
  return {owner.kind, pod.name.ns, owner.name};
}

bool IsListedAsWorkload(const ClusterView& cluster, const PodView& pod) {
  return pod.phase != "Succeeded" && !pod.belongs_to_node &&
         pod.component != kPlaceholderComponent &&
         (AsksForGpus(pod) || pod.gated || cluster.projects.contains(pod.name.ns));
}

}  // namespace

OwnerView ReadOwnerView(const std::string& kind, const json::value& object) {
  const Owner owner = ReadOwner(kind, object);
  const json::value& failure = FindCondition(object, "ReplicaFailure");
  return {.parent = owner.parent,
          .parent_api_version = AsString(At(ControllerOf(object), {"apiVersion"})),
          .created = ReadTime(At(object, {"metadata", "creationTimestamp"})),
          .wants_gpu_pods = owner.pods > 0 && !HasEnded(object) &&
                            At(object, {"metadata", "deletionTimestamp"}).is_null() &&
                            (owner.gpu_pods > 0 || MentionsGpus(At(object, {"spec"}))),
          .is_suspended = owner.suspended,
          .is_preempted = owner.suspended && owner.suspended_by_us,
          .refusal = At(failure, {"status"}) == "True" ? AsString(At(failure, {"message"})) : ""};
}

std::vector<ObjectKey> ChainOf(const ClusterView& cluster, ObjectKey key) {
  constexpr size_t kLongestChain = 8;
  std::vector<ObjectKey> chain;
  while (!key.kind.empty() && chain.size() < kLongestChain && !Contains(chain, key)) {
    const OwnerView* const owner = FindOwner(cluster, chain.emplace_back(key));
    key =
        owner == nullptr ? ObjectKey() : ObjectKey{owner->parent.kind, key.ns, owner->parent.name};
  }
  return chain;
}

std::vector<ObjectKey> ChainOf(const ClusterView& cluster, const PodView& pod) {
  std::vector<ObjectKey> chain = ChainOf(cluster, OwnerKeyOf(pod));
  if (!pod.owner.top_owner.kind.empty() && !pod.owner.owner.kind.empty())
    chain.insert(chain.begin(), {pod.owner.owner.kind, pod.name.ns, pod.owner.owner.name});
  chain.insert(chain.begin(), {"Pod", pod.name.ns, pod.name.name});
  return chain;
}

std::map<ObjectKey, OwnedPods> GroupByTopOwner(const ClusterView& cluster, const std::string& ns) {
  std::map<ObjectKey, OwnedPods> groups;
  std::set<ObjectKey> with_pods;
  for (const auto& [name, pod] : cluster.pods) {
    if ((!ns.empty() && name.ns != ns) || !IsListedAsWorkload(cluster, pod)) continue;
    groups[ChainOf(cluster, pod).back()].pods.push_back(&pod);
    if (!pod.finished()) with_pods.insert({pod.owner.owner.kind, name.ns, pod.owner.owner.name});
  }
  for (const auto& [key, owner] : cluster.owners) {
    if ((ns.empty() || key.ns == ns) && owner.wants_gpu_pods &&
        (!with_pods.contains(key) || !owner.refusal.empty()))
      groups[ChainOf(cluster, key).back()].without_pods.push_back(key);
  }
  return groups;
}

std::map<ObjectKey, std::string> FurtherOwnersIn(const ClusterView& cluster,
                                                 const std::string& ns) {
  std::map<ObjectKey, std::string> further;
  const auto add = [&](const ObjectKey& key, const std::string& api_version) {
    if (key.kind.empty() || Contains(kFollowedOwnerKinds, key.kind)) return;
    const OwnerKind* const known = FindOwnerKind(key.kind);
    further.emplace(key, known == nullptr ? api_version : known->api_version);
  };
  const auto add_parents = [&](const ObjectKey& first) {
    for (const ObjectKey& key : ChainOf(cluster, first)) {
      if (const OwnerView* const owner = FindOwner(cluster, key))
        add({owner->parent.kind, key.ns, owner->parent.name}, owner->parent_api_version);
    }
  };
  for (const auto& [top, group] : GroupByTopOwner(cluster, ns)) {
    for (const PodView* pod : group.pods) {
      add(OwnerKeyOf(*pod), pod->owner_api_version);
      add_parents(OwnerKeyOf(*pod));
    }
    for (const ObjectKey& key : group.without_pods) add_parents(key);
  }
  return further;
}

std::vector<ObjectKey> FamilyOf(const ClusterView& cluster, const ObjectKey& owner) {
  std::vector<ObjectKey> family = {owner};
  for (const auto* owners : {&cluster.owners, &cluster.further_owners}) {
    for (const auto& [key, view] : *owners) {
      if (key.ns == owner.ns && key != owner && Contains(ChainOf(cluster, key), owner))
        family.push_back(key);
    }
  }
  return family;
}

std::optional<ObjectKey> FindTypedOwner(const ClusterView& cluster, const ObjectKey& typed) {
  const std::string word = ToLower(typed.kind);
  for (const auto& [key, api_version] : FurtherOwnersIn(cluster, typed.ns)) {
    const std::string kind = ToLower(key.kind.substr(0, key.kind.find(' ')));
    if (key.name == typed.name &&
        (key.kind == typed.kind || word == kind || word == kind + "s" || word == kind + "es"))
      return key;
  }
  return std::nullopt;
}

std::string RefusalOf(const ClusterView& cluster, const ObjectKey& owner) {
  const OwnerView* const view = Find(cluster.owners, owner);
  if (view != nullptr && !view->refusal.empty()) return view->refusal;
  const std::string* const told = Find(cluster.refusals, owner);
  return told == nullptr ? "" : *told;
}

}  // namespace amvgpu::console
