#include "coordinator/watches.h"

#include <malloc.h>

#include <algorithm>

#include "kube/paths.h"
#include "model/names.h"
#include "policy/observe.h"

namespace amvgpu {
namespace {

// A list's pages would otherwise stay with the allocator.
void ReturnFreeMemory() { malloc_trim(0); }

kube::Mirror::Handlers ForNodes(SharedCluster& cluster) {
  const auto update = [&cluster](const json::value& object) {
    const ClusterNode node = ReadClusterNode(object);
    const Status status = cluster.Lock()->book.UpdateNode(node);
    if (!status.ok())
      log::Warning("node {}: ignoring {}: {}", node.name, names::kRegistration, Message(status));
  };
  return {update, [&cluster](const std::string& uid) { cluster.Lock()->book.RemoveNode(uid); },
          ReturnFreeMemory};
}

kube::Mirror::Handlers ForPods(SharedCluster& cluster) {
  const auto update = [&cluster](const json::value& object) {
    const ClusterPod pod = ReadClusterPod(object);
    const auto locked = cluster.Lock();
    if (Tenant* const tenant = ObservePod(*locked, pod)) tenant->watched = true;
  };
  return {update, [&cluster](const std::string& uid) { ForgetPod(*cluster.Lock(), uid); },
          ReturnFreeMemory};
}

kube::Mirror::Handlers ForResourceQuotas(SharedCluster& cluster) {
  return {[&cluster](const json::value& object) {
            cluster.Lock()->book.UpdateQuota(ReadResourceQuota(object));
          },
          [&cluster](const std::string& uid) { cluster.Lock()->book.RemoveQuota(uid); }};
}

}  // namespace

Watches::Watches(kube::Client& client, SharedCluster& cluster) {
  mirrors_.emplace_back(client, "/api/v1/nodes", ForNodes(cluster));
  mirrors_.emplace_back(client, "/api/v1/pods", ForPods(cluster));
  mirrors_.emplace_back(client, "/api/v1/resourcequotas", ForResourceQuotas(cluster));
  for (const char* kind : {"Namespace", "Project", "LocalQueue"}) WatchKind(client, cluster, kind);
  const bool serves_kueue = cluster.Lock()->settings.serves_kueue;
  for (const OwnerKind& owner : kOwnerKinds) {
    if (owner.can_be_suspended() || serves_kueue) WatchKind(client, cluster, owner.kind);
  }
  if (serves_kueue) {
    for (const char* kind : {"ResourceFlavor", "Cohort", "ClusterQueue", "WorkloadPriorityClass"})
      WatchKind(client, cluster, kind);
  } else {
    WatchKind(client, cluster, "LocalQueue", "v1beta1");  // of a Kueue before 0.15
  }
}

void Watches::WatchKind(kube::Client& client, SharedCluster& cluster, const std::string& kind,
                        const char* kueue_version) {
  const auto update = [this, &cluster, kind](const json::value& object) {
    cluster.Lock()->catalog.Update(kind, object);
    if (kind == "Project" || kind == "LocalQueue") quota_changes_.Notify();
  };
  mirrors_.emplace_back(client, kube::CollectionPath(kind, "", kueue_version),
                        kube::Mirror::Handlers{update, [&cluster](const std::string& uid) {
                                                 cluster.Lock()->catalog.Remove(uid);
                                               }});
}

bool Watches::synced() const {
  return std::all_of(mirrors_.begin(), mirrors_.end(), std::mem_fn(&kube::Mirror::synced));
}
bool Watches::fresh() const {
  return std::all_of(mirrors_.begin(), mirrors_.end(), std::mem_fn(&kube::Mirror::fresh));
}

void Watches::Relist() {
  for (kube::Mirror& mirror : mirrors_) mirror.Relist();
}

}  // namespace amvgpu
