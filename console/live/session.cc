#include "console/live/session.h"

#include <thread>

#include "base/collections.h"
#include "base/text.h"
#include "console/manifests/manifests.h"
#include "console/views/owners.h"
#include "console/views/reported.h"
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
StatusOr<bool> Session::Follow(
    const kube::Source& source, Keep keep, std::map<Key, Value> ClusterView::* objects,
    const std::function<std::pair<Key, Value>(const json::value&)>& read) {
  // A name may pass to a new object before we hear that the old one has gone.
  struct Index {
    std::map<std::string, Key> keys;
    std::map<Key, std::string> uids;
  };
  const auto index = std::make_shared<Index>();
  const auto update = [this, keep, objects, read, index](const json::value& object) {
    auto [key, value] = read(object);
    if (keep == Keep::kCurrent) {
      const std::string uid = AsString(At(object, {"metadata", "uid"}));
      index->keys[uid] = key;
      index->uids[key] = uid;
    }
    const MutexLock lock(mutex_);
    // A list comes nearly in the order of the keys.
    std::map<Key, Value>& known = cluster_view_.*objects;
    known.insert_or_assign(known.end(), std::move(key), std::move(value));
  };
  const auto remove = [this, objects, index](const std::string& uid) {
    const auto entry = index->keys.extract(uid);
    if (entry.empty() || index->uids[entry.mapped()] != uid) return;
    index->uids.erase(entry.mapped());
    const MutexLock lock(mutex_);
    (cluster_view_.*objects).erase(entry.mapped());
  };

  const std::string path = kube::CollectionPath(source.kind, source.ns);
  Status status = keep == Keep::kOnce
                      ? client_.Scan(path, update, kube::kWhileItProgresses).status()
                      : client_.Get(path + "?limit=1", kube::Soon()).status();
  if (IsLoginRefused(status)) return status;
  may_list_[path] = status.code() != StatusCode::kPermissionDenied;
  if (!may_list_[path]) return false;
  if (!kube::IsNotInstalled(source.kind, status))
    RETURN_IF_ERROR(WithContext(status, fmt::format("cannot list {}s", ToLower(source.kind))));
  if (keep == Keep::kCurrent)
    reflectors_.emplace_back(client_, source, kube::Reflector::Handlers{update, remove});
  return true;
}

Status Session::AwaitFirstLists() const {
  for (const kube::Reflector& reflector : reflectors_) {
    for (; !reflector.synced(); std::this_thread::sleep_for(Duration(10))) {
      if (reflector.state().stale) return reflector.CheckCurrent();
    }
  }
  return OkStatus();
}

Status Session::Load(Keep keep) {
  ASSIGN_OR_RETURN(const bool sees_nodes,
                   Follow({"Node"}, keep, &ClusterView::nodes, std::function(NodeEntry)));
  ASSIGN_OR_RETURN(const bool sees_all_pods,
                   Follow({"Pod"}, keep, &ClusterView::pods, std::function(PodEntry)));
  if (!sees_all_pods) {
    ASSIGN_OR_RETURN(const bool sees_own_pods,
                     Follow({"Pod", ns()}, keep, &ClusterView::pods, std::function(PodEntry)));
    if (!sees_own_pods && !sees_nodes)
      return WithContext(client_.Get(kube::CollectionPath("Pod", ns()), kube::Soon()).status(),
                         "with -n, name a namespace that you may see");
  }
  ASSIGN_OR_RETURN(const bool sees_projects,
                   Follow({"Project"}, keep, &ClusterView::projects, std::function(ProjectEntry)));
  RETURN_IF_ERROR(
      Follow({"ResourceQuota"}, keep, &ClusterView::quotas, std::function(QuotaEntry)).status());
  RETURN_IF_ERROR(AwaitFirstLists());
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
  const auto [sees_all, sees_projects] =
      Look([](const ClusterView& it) { return std::pair(it.sees_all(), it.sees_projects); });
  if (sees_all && sees_projects) return;
  const auto get = [&](const ObjectKey& key) {
    return client_.Get(kube::ObjectPath(key), kube::Soon());
  };
  const StatusOr<json::value> report = get({"ProjectReport", ns(), kLiveReport});
  const StatusOr<json::value> project = get({"Project", "", ns()});
  const MutexLock lock(mutex_);
  ClusterView& cluster = cluster_view_;
  cluster.report = report.ok() ? std::optional(ReadProjectReport(*report, ns())) : std::nullopt;
  if (!cluster.sees_nodes) cluster.nodes = NodesIn(cluster.report.value_or(ProjectReport()));
  if (sees_projects) return;
  cluster.projects.clear();
  if (project.ok()) {
    cluster.projects[ns()] = *project;
  } else if (cluster.report && project.status().code() == StatusCode::kPermissionDenied) {
    cluster.projects[ns()] = cluster.report->project;
  }
}

Status Session::LoadOwners(Keep keep) {
  const std::string scope = Look([](const ClusterView& it) { return it.only_namespace; });
  for (const char* kind : kFollowedOwnerKinds) {
    const std::function read = [kind](const json::value& object) {
      return std::pair(ObjectKey{kind, NamespaceOf(object), NameOf(object)},
                       ReadOwnerView(kind, object));
    };
    RETURN_IF_ERROR(Follow({kind, scope}, keep, &ClusterView::owners, read).status());
  }
  return AwaitFirstLists();
}

void Session::ResolveOwners(const std::string& ns) {
  constexpr size_t kMaxWithoutPods = 20;
  // Each round finds the next level of owners.
  for (bool found_more = true; found_more;) {
    std::map<ObjectKey, OwnerView> found =
        owner_lookup_.Find(Look([&](const ClusterView& it) { return FurtherOwnersIn(it, ns); }));
    const MutexLock lock(mutex_);
    std::map<ObjectKey, OwnerView>& known = cluster_view_.further_owners;
    found_more = false;
    for (const auto& [key, owner] : found) found_more |= !known.contains(key);
    if (!ns.empty() || found_more) found.merge(known);
    known = std::move(found);
  }

  // Only a Deployment's status says why its pods are refused.
  std::map<ObjectKey, Time> without_pods;
  Look([&](const ClusterView& cluster) {
    for (const auto& [top, group] : GroupByTopOwner(cluster, ns)) {
      for (const ObjectKey& key : group.without_pods) {
        const OwnerView& owner = cluster.owners.at(key);
        if (key.kind != "Deployment" && !owner.is_suspended &&
            without_pods.size() < kMaxWithoutPods)
          without_pods[key] = owner.created;
      }
    }
  });
  std::map<ObjectKey, std::string> refusals;
  for (const auto& [key, created] : without_pods) {
    for (const EventView& event : ListEvents(client_, key.ns, "involvedObject.name=" + key.name)) {
      if (event.subject != key || event.time < created) continue;
      if (event.reason == "FailedCreate") refusals[key] = event.message;
      if (event.reason == "SuccessfulCreate") refusals.erase(key);
    }
  }
  const MutexLock lock(mutex_);
  std::erase_if(cluster_view_.refusals,
                [&](const auto& it) { return ns.empty() || it.first.ns == ns; });
  cluster_view_.refusals.merge(refusals);
}

Status Session::CheckCurrent() {
  for (const auto& [path, was_allowed] : may_list_) {
    Status status = client_.Get(path + "?limit=1", kube::Soon()).status();
    if (IsLoginRefused(status) || status.code() == StatusCode::kUnavailable) return status;
    if (was_allowed == (status.code() == StatusCode::kPermissionDenied))
      return Error(StatusCode::kAborted, "your rights have changed");
  }
  for (const kube::Reflector& reflector : reflectors_) RETURN_IF_ERROR(reflector.CheckCurrent());
  return OkStatus();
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
  cluster_view_.why_no_use = cluster_view_.only_namespace.empty() || cluster_view_.report
                                 ? ""
                                 : "Your rights do not show what is in use.";
  if (cluster_view_.report) cluster_view_.use = UseIn(*cluster_view_.report);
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

bool IsLoginRefused(const Status& status) {
  return Mentions(Message(status), "the API server answered 401");
}

std::vector<EventView> ListEvents(kube::Client& client, const std::string& ns,
                                  const std::string& selector) {
  std::vector<EventView> events;
  const std::string path =
      kube::CollectionPath("Event", ns) + "?fieldSelector=" + kube::Escape(selector);
  client
      .List(
          path, [&](const json::value& object) { events.push_back(ReadEventView(object)); },
          kube::Soon())
      .IgnoreError();
  std::ranges::stable_sort(events, {}, &EventView::time);
  return events;
}

std::string Plainly(const Status& status) {
  std::string message = Message(status);
  if (IsLoginRefused(status)) return "the cluster has refused your login, which may have expired";
  if (Mentions(message, R"(failed calling webhook "projects.amvgpu.io")"))
    return "nothing was changed, because no coordinator answers, and one must check each change "
           "to a project; `kubectl amvgpu doctor` says more";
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
