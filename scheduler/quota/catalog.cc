#include "scheduler/quota/catalog.h"

#include <array>

#include "base/collections.h"

namespace amvgpu {
namespace {

// Returns whether that changed anything.
template <typename Map, typename Read>
bool Set(Map& map, const typename Map::key_type& key, const json::value& object, const Read& read) {
  if (object.is_null()) return map.erase(key) > 0;
  auto value = read(object);
  if (const auto* const known = Find(map, key); known != nullptr && *known == value) return false;
  map.insert_or_assign(key, std::move(value));
  return true;
}

}  // namespace

void Catalog::Store(const ObjectKey& key, const json::value& object) {
  const auto& [kind, ns, name] = key;
  const auto read_value = [](const json::value& it) {
    return AsInteger(At(it, {"value"})).value_or(0);
  };
  const auto read_labels = [](const json::value& it) {
    return ReadLabels(At(it, {"metadata", "labels"}));
  };
  if (kind == "Project") {
    queues_changed |= Set(projects, name, object, ReadProject);
  } else if (kind == "ResourceFlavor") {
    queues_changed |= Set(flavors, name, object, ReadFlavor);
  } else if (kind == "ClusterQueue") {
    queues_changed |= Set(cluster_queues, name, object, ReadClusterQueue);
  } else if (kind == "Cohort") {
    queues_changed |= Set(cohorts, name, object, ReadCohort);
  } else if (kind == "LocalQueue") {
    queues_changed |= Set(local_queues, key, object, ReadLocalQueue);
  } else if (kind == "WorkloadPriorityClass") {
    queues_changed |= Set(workload_priorities, name, object, read_value);
  } else if (kind == "Namespace") {
    if (Set(namespaces, name, object, read_labels)) changed_namespaces.insert(name);
  } else if (kind == "PodDisruptionBudget") {
    Set(budgets, key, object, ReadDisruptionBudget);
  } else if (kind == "PersistentVolumeClaim") {
    volumes_changed |= Set(volume_claims, key, object, ReadVolumeClaim);
  } else if (kind == "PersistentVolume") {
    volumes_changed |= Set(volumes, name, object, ReadVolumeAffinity);
  } else if (kind == "StorageClass") {
    volumes_changed |= Set(waits_for_consumer, name, object, WaitsForConsumer);
  } else if (kind == "ConfigMap") {
    stored_past_use = ReadPastUse(object);
  } else if (Set(owners, key, object,
                 [&](const json::value& it) { return ReadOwner(key.kind, it); })) {
    changed_namespaces.insert(ns);
  }
}

void Catalog::Update(const std::string& kind, const json::value& object) {
  constexpr std::array kClusterScoped = {
      "Project",   "ResourceFlavor",   "ClusterQueue", "Cohort", "WorkloadPriorityClass",
      "Namespace", "PersistentVolume", "StorageClass"};
  const json::value& metadata = At(object, {"metadata"});
  const bool is_namespaced = !Contains(kClusterScoped, kind);
  auto& [key, record] =
      *records
           .try_emplace({kind, is_namespaced ? AsString(At(metadata, {"namespace"})) : "",
                         AsString(At(metadata, {"name"}))})
           .first;
  keys_.erase(record.uid);
  record.uid = AsString(At(metadata, {"uid"}));
  keys_[record.uid] = &key;
  record.generation = AsInteger(At(metadata, {"generation"})).value_or(0);
  if (kind == "Project" || kind.ends_with("Queue")) record.status = At(object, {"status"});
  if (kind == "Project") record.spec = At(object, {"spec"});
  Store(key, object);
}

void Catalog::Remove(const std::string& uid) {
  const auto entry = keys_.extract(uid);
  if (entry.empty()) return;
  const ObjectKey key = *entry.mapped();
  Store(key, nullptr);
  records.erase(key);
}

bool Catalog::HasLocalQueues(const std::string& ns) const {
  if (local_queues.empty()) return false;
  const auto first = local_queues.lower_bound({"LocalQueue", ns, ""});
  return first != local_queues.end() && first->first.ns == ns;
}

}  // namespace amvgpu
