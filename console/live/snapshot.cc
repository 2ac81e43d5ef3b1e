#include "console/live/snapshot.h"

#include "api/names.h"
#include "api/requests.h"
#include "base/text.h"
#include "kube/paths.h"

namespace amvgpu::console {
namespace {

// A plan needs what holds room or waits for ours.
bool MattersToPlan(const std::string& kind, const json::value& object) {
  if (kind != "Pod") return true;
  const ClusterPod pod = ReadClusterPod(object);
  return !pod.finished() && (!pod.node.empty() || pod.gated || WantsDevices(pod));
}

}  // namespace

StatusOr<std::vector<Manifest>> TakeSnapshot(Session& session, bool with_kueue) {
  std::vector<std::string> kinds = {"Node",          "Namespace", "PriorityClass",
                                    "ResourceQuota", "Project",   "Pod"};
  for (const OwnerKind& owner : kOwnerKinds) kinds.emplace_back(owner.kind);
  if (with_kueue)
    kinds.insert(kinds.end(), {"ResourceFlavor", "Cohort", "ClusterQueue", "LocalQueue",
                               "WorkloadPriorityClass"});

  std::vector<Manifest> manifests;
  for (const std::string& kind : kinds) {
    const auto take = [&](const json::value& object) {
      if (!MattersToPlan(kind, object)) return;
      manifests.push_back(
          {kind, object, fmt::format("the cluster's {} {}", kind, Quote(NameOf(object)))});
      manifests.back().object.as_object()["kind"] = kind;
    };
    const Status status =
        session.client().List(kube::CollectionPath(kind), take, kube::kWhileItProgresses).status();
    if (status.ok() || kube::IsNotInstalled(kind, status)) continue;
    if (FindOwnerKind(kind) == nullptr || !kube::IsCustomKind(kind))
      return WithContext(status, "--live must list the whole cluster");
    fmt::print(stderr, "warning: the plan leaves out {} objects: {}\n", kind, Message(status));
  }
  return manifests;
}

}  // namespace amvgpu::console
