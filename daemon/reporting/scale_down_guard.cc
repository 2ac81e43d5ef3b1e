#include "daemon/reporting/scale_down_guard.h"

#include "api/names.h"
#include "api/scale_down.h"
#include "kube/paths.h"

namespace amvgpu {

ScaleDownGuard::ScaleDownGuard(bool is_enabled, kube::Client& client, const NodeWatcher& watcher)
    : is_enabled_(is_enabled), client_(client), watcher_(watcher) {
  for (const ChangeSignal* signal : {&watcher.node_changed(), &watcher.pods_changed()})
    subscriptions_.push_back(signal->Subscribe([this] { worker_.Wake(); }));
  worker_.Start(
      [this](const std::stop_token&) {
        const Status status = Guard();
        if (status.code() == StatusCode::kAborted) return std::chrono::seconds(1);
        problem_.Report(
            Message(WithContext(status, "cannot tell autoscalers whether the node is in use")));
        return std::chrono::seconds(status.ok() ? 3600 : 10);
      },
      /*shortest_rest=*/Duration(200));
}

Status ScaleDownGuard::Guard() {
  const std::optional<ClusterNode> node = watcher_.node();
  const StatusOr<SharedPods> pods = watcher_.pods();
  if (!node || !pods.ok()) return OkStatus();  // the first list wakes us
  const bool protects =
      is_enabled_ && std::ranges::any_of(**pods, [](const Pod& it) { return !it.finished(); });
  if (node->annotations.contains(names::kScaleDownGuard) == protects) return OkStatus();
  // The watcher keeps only our own annotations, and the plugin may list nodes but not get one.
  json::value object;
  const std::string path = kube::CollectionPath("Node") +
                           "?fieldSelector=" + kube::Escape("metadata.name=" + node->name);
  RETURN_IF_ERROR(
      client_.List(path, [&](const json::value& it) { object = it; }, kube::Soon()).status());
  const json::object changes = ScaleDownChanges(object, protects);
  if (changes.empty() || object.is_null()) return OkStatus();
  const json::object metadata = {{"resourceVersion", At(object, {"metadata", "resourceVersion"})},
                                 {"annotations", changes}};
  return client_
      .MergePatch(kube::NodePath(node->name), json::object{{"metadata", metadata}}, kube::Soon())
      .status();
}

}  // namespace amvgpu
