#include "coordinator/reconcilers/placeholder_reconciler.h"

#include "base/text.h"
#include "kube/paths.h"
#include "scheduler/decide/placeholders.h"

namespace amvgpu {
namespace {

// By name. A name follows from the spec, so a placeholder stays for as long as it is right.
std::map<std::string, json::object> NamePlaceholders(const std::vector<Placeholder>& placeholders) {
  std::map<std::string, json::object> specs;
  std::map<std::string, int> alike;
  for (const Placeholder& placeholder : placeholders) {
    json::object spec = PlaceholderSpec(placeholder);
    const std::string kind = Fingerprint(ToText(spec)).substr(6);
    specs[fmt::format("amvgpu-placeholder-{}-{}", kind, alike[kind]++)] = std::move(spec);
  }
  return specs;
}

Status MarkUnschedulable(kube::Client& client, const PodName& pod) {
  return client
      .StrategicPatch(kube::PodPath(pod) + "/status",
                      json::object{{"status", UnschedulableStatus()}}, kube::Soon())
      .status();
}

}  // namespace

StatusOr<json::array> PlaceholderReconciler::Owners(kube::Client& client) {
  json::array owners;
  if (own_pod_.name.empty()) return owners;
  if (own_uid_.empty()) {
    ASSIGN_OR_RETURN(const json::value own, client.Get(kube::PodPath(own_pod_), kube::Soon()));
    own_uid_ = AsString(At(own, {"metadata", "uid"}));
  }
  owners.push_back(
      {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", own_pod_.name}, {"uid", own_uid_}});
  return owners;
}

Status PlaceholderReconciler::Create(kube::Client& client, const std::string& name,
                                     const json::object& spec) {
  ASSIGN_OR_RETURN(const json::array owners, Owners(client));
  const json::object labels = {{"app.kubernetes.io/name", "amvgpu"},
                               {"app.kubernetes.io/component", kPlaceholderComponent}};
  const json::object pod = {
      {"metadata", {{"name", name}, {"labels", labels}, {"ownerReferences", owners}}},
      {"spec", spec}};
  RETURN_IF_ERROR(client.Create(kube::CollectionPath("Pod", own_pod_.ns), pod, kube::Soon()));
  return MarkUnschedulable(client, {own_pod_.ns, name});
}

Status PlaceholderReconciler::Reconcile(kube::Client& client, SharedScheduler& scheduler) {
  if (!scheduler.settings().autoscaler || Clock::now() < due_) return OkStatus();
  due_ = After(std::chrono::seconds(3));
  std::vector<Placeholder> planned;
  {
    auto locked = scheduler.Lock();
    // Until every waiting pod has been tried, as after a change of leader, some have no reason yet.
    if (!locked->leading() || !locked->has_tried_all()) return OkStatus();
    locked->SyncedCache();
    planned = locked.Read([](const Scheduler& it) { return PlanPlaceholders(it.cache()); });
  }
  std::map<std::string, json::object> missing = NamePlaceholders(planned);
  std::vector<ClusterPod> present;
  const std::string selector = fmt::format(
      "app.kubernetes.io/name=amvgpu,app.kubernetes.io/component={}", kPlaceholderComponent);
  Status status =
      client
          .List(
              kube::CollectionPath("Pod", own_pod_.ns) + "?labelSelector=" + kube::Escape(selector),
              [&](const json::value& object) { present.push_back(ReadClusterPod(object)); },
              kube::Soon())
          .status();
  if (!status.ok()) return WithContext(status, "cannot list the autoscaler's placeholders");
  for (const ClusterPod& pod : present) {
    const bool is_wanted = missing.erase(pod.name.name) > 0;
    if (!is_wanted)
      status.Update(client.Delete(kube::PodPath(pod.name), json::object(), kube::Soon()));
    if (is_wanted && !pod.unschedulable) status.Update(MarkUnschedulable(client, pod.name));
  }
  for (const auto& [name, spec] : missing) status.Update(Create(client, name, spec));
  return WithContext(status, "cannot keep the autoscaler's placeholders");
}

}  // namespace amvgpu
