#include "console/live/session.h"

#include <thread>

#include "base/collections.h"
#include "base/text.h"
#include "console/manifests/manifests.h"
#include "kube/paths.h"

namespace amvgpu::console {
namespace {

std::pair<std::string, NodeView> NodeEntry(const json::value& object) {
  return {NameOf(object), ReadNodeView(object)};
}

std::pair<PodName, PodView> PodEntry(const json::value& object) {
  return {{NamespaceOf(object), NameOf(object)}, ReadPodView(object)};
}

// An event's storage ends with the call, so the copy takes the default one.
std::pair<std::string, json::value> ProjectEntry(const json::value& object) {
  return {NameOf(object), json::value(object, json::storage_ptr())};
}

std::pair<std::string, ResourceQuota> QuotaEntry(const json::value& object) {
  ResourceQuota quota = ReadResourceQuota(object);
  return {quota.uid, quota};
}

}  // namespace

template <typename Key, typename Value>
StatusOr<bool> Session::Follow(const kube::Source& source, Keep keep,
                               std::map<Key, Value> ClusterView::* objects,
                               std::pair<Key, Value> (*read)(const json::value&)) {
  // A name may pass to a new object before we hear that the old one has gone.
  struct Index {
    std::map<std::string, Key> keys;
    std::map<Key, std::string> uids;
  };
  const auto index = std::make_shared<Index>();
  const auto update = [this, objects, read, index](const json::value& object) {
    auto [key, value] = read(object);
    const std::string uid = AsString(At(object, {"metadata", "uid"}));
    index->keys[uid] = key;
    index->uids[key] = uid;
    const MutexLock lock(mutex_);
    (cluster_view_.*objects).insert_or_assign(key, std::move(value));
  };
  const auto remove = [this, objects, index](const std::string& uid) {
    const auto entry = index->keys.extract(uid);
    if (entry.empty() || index->uids[entry.mapped()] != uid) return;
    index->uids.erase(entry.mapped());
    const MutexLock lock(mutex_);
    (cluster_view_.*objects).erase(entry.mapped());
  };

  const std::string path = kube::CollectionPath(source.kind, source.ns);
  const Status status = keep == Keep::kOnce
                            ? client_.List(path, update, kube::kWhileItProgresses).status()
                            : client_.Get(path + "?limit=1", kube::Soon()).status();
  if (status.code() == StatusCode::kPermissionDenied) return false;
  if (!kube::IsNotInstalled(source.kind, status))
    RETURN_IF_ERROR(WithContext(status, fmt::format("cannot list {}s", ToLower(source.kind))));
  if (keep == Keep::kCurrent)
    reflectors_.emplace_back(client_, source, kube::Reflector::Handlers{update, remove});
  return true;
}

Status Session::Load(Keep keep) {
  ASSIGN_OR_RETURN(const bool sees_nodes, Follow({"Node"}, keep, &ClusterView::nodes, NodeEntry));
  ASSIGN_OR_RETURN(const bool sees_all_pods, Follow({"Pod"}, keep, &ClusterView::pods, PodEntry));
  if (!sees_all_pods) {
    ASSIGN_OR_RETURN(const bool sees_own_pods,
                     Follow({"Pod", ns()}, keep, &ClusterView::pods, PodEntry));
    if (!sees_own_pods && !sees_nodes)
      return WithContext(client_.Get(kube::CollectionPath("Pod", ns()), kube::Soon()).status(),
                         "with -n, name a namespace that you may see");
  }
  ASSIGN_OR_RETURN(const bool sees_projects,
                   Follow({"Project"}, keep, &ClusterView::projects, ProjectEntry));
  RETURN_IF_ERROR(Follow({"ResourceQuota"}, keep, &ClusterView::quotas, QuotaEntry).status());

  for (const kube::Reflector& reflector : reflectors_) {
    for (; !reflector.synced(); std::this_thread::sleep_for(Duration(10))) {
      if (reflector.state().stale) return reflector.CheckCurrent();
    }
  }
  {
    const MutexLock lock(mutex_);
    cluster_view_.sees_nodes = sees_nodes;
    cluster_view_.sees_projects = sees_projects;
    cluster_view_.only_namespace = sees_all_pods ? "" : ns();
  }
  RenewOwnProject();
  return OkStatus();
}

std::string Session::NamespaceForPods() {
  return Look(SettingsOf).Exempts(ns()) ? "default" : ns();
}

void Session::RenewOwnProject() {
  if (Look([](const ClusterView& cluster) { return cluster.sees_projects; })) return;
  const StatusOr<json::value> project =
      client_.Get(kube::ObjectPath({"Project", "", ns()}), kube::Soon());
  const MutexLock lock(mutex_);
  cluster_view_.projects.clear();
  if (project.ok()) cluster_view_.projects[ns()] = *project;
}

void Session::MeasureUse(const std::vector<std::string>& nodes, const std::stop_token& stop) {
  constexpr size_t kAtOnce = 16;
  std::vector<std::pair<std::string, PodName>> plugins;
  Look([&](const ClusterView& cluster) {
    for (const PodView* pod : OwnPods(cluster, "plugin")) {
      if (pod->phase == "Running" && (nodes.empty() || Contains(nodes, pod->node)))
        plugins.emplace_back(pod->node, pod->name);
    }
  });

  std::vector<StatusOr<NodeUse>> answers(plugins.size());
  std::atomic<size_t> next = 0;
  const auto ask = [&] {
    for (size_t i = 0; (i = next++) < plugins.size() && !stop.stop_requested();) {
      const auto text = client_.GetText(kube::PodPath(plugins[i].second) + ":9394/proxy/metrics",
                                        After(std::chrono::seconds(5)));
      answers[i] = text.ok() ? StatusOr<NodeUse>(ParseUse(*text)) : text.status();
      if (text.status().code() == StatusCode::kPermissionDenied) next = plugins.size();
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(kAtOnce, plugins.size())) threads.emplace_back(ask);
  threads.clear();

  const MutexLock lock(mutex_);
  cluster_view_.use.clear();
  cluster_view_.why_no_use =
      cluster_view_.only_namespace.empty() ? "" : "Your rights do not show what is in use.";
  for (size_t i = plugins.size(); i-- > 0;) {
    const auto& [node, pod] = plugins[i];
    if (answers[i].ok()) {
      cluster_view_.use[node] = *std::move(answers[i]);
    } else if (answers[i].status().code() == StatusCode::kPermissionDenied) {
      cluster_view_.why_no_use = fmt::format(
          "To see what is in use, you need the right to get pods/proxy in namespace {}.", pod.ns);
    } else {
      cluster_view_.why_no_use =
          fmt::format("Some use is missing: the plugin on {} does not answer.", node);
    }
  }
}

std::string Plainly(const Status& status) {
  std::string message = Message(status);
  for (const std::string_view start :
       {"the API server answered 4", "admission webhook \"projects.amvgpu.io"}) {
    const size_t at = message.find(start);
    if (at != std::string::npos) message.erase(at, message.find(": ", at) + 2 - at);
  }
  return message;
}

StatusOr<std::vector<json::value>> ListAll(kube::Client& client, const std::string& path) {
  std::vector<json::value> objects;
  RETURN_IF_ERROR(client
                      .List(
                          path, [&](const json::value& object) { objects.push_back(object); },
                          kube::kWhileItProgresses)
                      .status());
  return objects;
}

}  // namespace amvgpu::console
