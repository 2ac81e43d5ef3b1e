#include "console/actions/projects.h"

#include <absl/strings/ascii.h>

#include "api/project.h"
#include "api/quantity.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/live/session.h"
#include "console/manifests/manifests.h"
#include "console/views/project_warnings.h"
#include "kube/paths.h"

namespace amvgpu::console {
namespace {

std::string PathOf(const std::string& project) {
  return kube::ObjectPath({"Project", "", project});
}

bool IsLabelValue(const std::string& text) {
  const auto is_inner = [](char it) {
    return absl::ascii_isalnum(it) || it == '-' || it == '_' || it == '.';
  };
  return !text.empty() && text.size() <= 63 && absl::ascii_isalnum(text.front()) &&
         absl::ascii_isalnum(text.back()) && std::ranges::all_of(text, is_inner);
}

// Its own words are clearer than the schema's pattern.
Status CheckSpec(const json::object& spec) {
  json::object checked = spec;
  checked.erase("models");  // they must fit in a quota that a patch need not repeat
  const std::string validation_error =
      ReadProject(json::object{{"spec", checked}}).validation_error;
  if (!validation_error.empty()) return Invalid("{}", validation_error);
  for (const std::string& zone : AsStrings(At(checked, {"zones"}))) {
    if (!IsLabelValue(zone))
      return Invalid(
          "{} cannot be a zone: a node's label has up to 63 letters, digits, and inner "
          "dashes, underscores and dots",
          Quote(zone));
  }
  for (const char* part : {"quota", "limit"}) {
    for (const char* resource : {"memory", "ephemeral-storage"}) {
      const std::string text = AsText(At(checked, {part, resource}));
      const std::int64_t bytes = ParseQuantity(text).value_or(0);
      if (bytes > 0 && bytes < 1'000'000)
        return Invalid("{} {} would be {} bytes; give it with a unit, such as 8Gi", resource,
                       Quote(text), bytes);
    }
  }
  return OkStatus();
}

// The first field of `patch` that is now neither as it was seen, nor as it is wanted; or "".
std::string FindConflict(const json::object& patch, const json::value& seen,
                         const json::value& now) {
  for (const auto& [key, wanted] : patch) {
    const json::value& present = At(now, {key});
    if (wanted.is_object()) {
      const std::string inner = FindConflict(wanted.get_object(), At(seen, {key}), present);
      if (!inner.empty()) return fmt::format("{}.{}", std::string_view(key), inner);
    } else if (present != At(seen, {key}) && present != wanted) {
      return fmt::format("{} to {}", std::string_view(key),
                         present.is_null() ? "nothing" : ToText(present));
    }
  }
  return "";
}

// Says what it did, if anything.
StatusOr<std::string> EnsureNamespace(kube::Client& client, const std::string& name,
                                      const std::string& pod_security) {
  json::object metadata = {{"name", name}};
  if (!pod_security.empty()) metadata["labels"] = json::object{{kPodSecurityLabel, pod_security}};
  const json::object object = {{"metadata", metadata}};
  const std::string path = kube::ObjectPath({"Namespace", "", name});
  const StatusOr<json::value> present = client.Get(path, kube::Soon());
  if (!present.ok()) {
    RETURN_IF_ERROR(
        WithContext(client.Create(kube::CollectionPath("Namespace"), object, kube::Soon()),
                    "the project is created, but not its namespace"));
    return fmt::format("\nnamespace/{} created", name);
  }
  // What the namespace enforces already is never loosened.
  const json::value& level = At(*present, {"metadata", "labels", kPodSecurityLabel});
  if (pod_security.empty() || level == "restricted" || AsString(level) == pod_security)
    return std::string();
  RETURN_IF_ERROR(WithContext(client.MergePatch(path, object, kube::Soon()).status(),
                              "the project is created, but its namespace is not labelled"));
  return fmt::format("\nnamespace/{} enforces Pod Security {} for new pods", name, pod_security);
}

Status SetNodes(kube::Client& client, const std::string& project,
                const std::function<void(std::vector<std::string>&)>& change) {
  return client.Amend(PathOf(project), [&](const json::value& object) -> StatusOr<json::object> {
    std::vector<std::string> nodes = AsStrings(At(object, {"spec", "nodes"}));
    change(nodes);
    return json::object{
        {"spec", json::object{{"nodes", nodes.empty() ? json::value() : ToJsonArray(nodes)}}}};
  });
}

// The webhook refuses a node that another project has, and hears of its release a moment later.
Status GiveNodes(kube::Client& client, const std::string& project,
                 const std::vector<std::string>& given) {
  const auto add = [&](std::vector<std::string>& nodes) {
    for (const std::string& node : given) {
      if (!Contains(nodes, node)) nodes.push_back(node);
    }
  };
  const Deadline last_try = After(std::chrono::seconds(2));
  Status status = SetNodes(client, project, add);
  for (; !status.ok() && Clock::now() < last_try; status = SetNodes(client, project, add))
    std::this_thread::sleep_for(Duration(200));
  return status;
}

StatusOr<ProjectObjects> ListProjects(kube::Client& client) {
  ASSIGN_OR_RETURN(const auto objects, ListAll(client, kube::CollectionPath("Project")));
  ProjectObjects projects;
  for (const json::value& object : objects) projects[NameOf(object)] = object;
  return projects;
}

// The coordinator's pods tell which label names a node's zone.
StatusOr<ClusterView> ReadNodesAndCoordinators(kube::Client& client) {
  ClusterView cluster;
  const auto add_node = [&](const json::value& it) {
    cluster.nodes[NameOf(it)] = ReadNodeView(it);
  };
  RETURN_IF_ERROR(
      client.List(kube::CollectionPath("Node"), add_node, kube::kWhileItProgresses).status());
  const auto add_pod = [&](const json::value& it) {
    cluster.pods[{NamespaceOf(it), NameOf(it)}] = ReadPodView(it);
  };
  const std::string selector =
      kube::Escape("app.kubernetes.io/name=amvgpu,app.kubernetes.io/component=coordinator");
  client.List(kube::CollectionPath("Pod") + "?labelSelector=" + selector, add_pod, kube::Soon())
      .IgnoreError();
  return cluster;
}

}  // namespace

StatusOr<json::value> GetProject(kube::Client& client, const std::string& name) {
  StatusOr<json::value> project = client.Get(PathOf(name), kube::Soon());
  if (name.empty() || project.status().code() == StatusCode::kNotFound)
    return Error(StatusCode::kNotFound,
                 "there is no project {}; `kubectl amvgpu project list` shows them", Quote(name));
  return project;
}

StatusOr<std::string> CreateProject(kube::Client& client, const std::string& name,
                                    const json::object& spec, const std::string& pod_security) {
  constexpr size_t kLongestName = 63;
  if (name.empty() || name.size() > kLongestName ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos ||
      name.starts_with('-') || name.ends_with('-'))
    return Invalid(
        "{} cannot name a namespace: use up to 63 lower-case letters, digits and inner dashes",
        Quote(name));
  RETURN_IF_ERROR(CheckSpec(spec));
  if (!Contains(std::array{"", "baseline", "restricted"}, pod_security))
    return Invalid("{} is not one of baseline, restricted", Quote(pod_security));
  const json::object metadata = {{"name", name}};
  const Status status = client.Create(kube::CollectionPath("Project"),
                                      {{"apiVersion", "amvgpu.io/v1alpha1"},
                                       {"kind", "Project"},
                                       {"metadata", metadata},
                                       {"spec", spec}},
                                      kube::Soon());
  if (status.code() == StatusCode::kNotFound)
    return Invalid("the cluster has no Projects; they come with amvgpu's coordinator mode");
  if (status.code() == StatusCode::kAborted)
    return Invalid("project {} exists already; `project set-quota` changes it", name);
  RETURN_IF_ERROR(status);

  ASSIGN_OR_RETURN(const std::string also, EnsureNamespace(client, name, pod_security));
  return fmt::format("project/{} created{}", name, also);
}

StatusOr<std::string> ChangeProject(kube::Client& client, const std::string& name,
                                    const json::object& spec, const json::value& seen) {
  RETURN_IF_ERROR(CheckSpec(spec));
  RETURN_IF_ERROR(GetProject(client, name).status());
  const auto patch_for = [&](const json::value& project) -> StatusOr<json::object> {
    const std::string conflict =
        seen.is_null() ? "" : FindConflict(spec, seen, At(project, {"spec"}));
    if (conflict.empty()) return json::object{{"spec", spec}};
    return Error(
        StatusCode::kAborted,
        "nothing was saved, because someone else has just set {}. Close the form, and edit again",
        conflict);
  };
  RETURN_IF_ERROR(client.Amend(PathOf(name), patch_for));
  return fmt::format("project/{} configured", name);
}

StatusOr<std::string> DeleteProject(kube::Client& client, const std::string& name) {
  RETURN_IF_ERROR(GetProject(client, name).status());
  RETURN_IF_ERROR(
      client.Delete(PathOf(name), json::object{{"propagationPolicy", "Background"}}, kube::Soon()));
  return fmt::format("project/{0} deleted; namespace {0}, its pods and its secrets stay", name);
}

StatusOr<std::string> AssignNodes(kube::Client& client, const StringMap& projects,
                                  const StringMap& seen) {
  ASSIGN_OR_RETURN(const std::vector<json::value> all,
                   ListAll(client, kube::CollectionPath("Project")));
  std::map<std::string, std::vector<std::string>> gains;
  std::vector<std::string> lines;
  for (const auto& [node, project] : projects) {
    lines.push_back(project.empty() ? fmt::format("node/{} serves all projects", node)
                                    : fmt::format("node/{} assigned to {}", node, project));
    const auto lists_it = [&name = node](const json::value& it) {
      return Contains(AsStrings(At(it, {"spec", "nodes"})), name);
    };
    const json::value* const holder = FindIf(all, lists_it);
    const std::string present = holder == nullptr ? "" : NameOf(*holder);
    if (seen.contains(node) && present != seen.at(node) && present != project)
      return Error(StatusCode::kAborted,
                   "nothing was saved, because someone else has just given node {} to {}. Reset, "
                   "and choose again",
                   node, present.empty() ? "all projects" : present);
    const bool may_be_gone = project.empty() && holder != nullptr;
    if (!may_be_gone &&
        client.Get(kube::NodePath(node), kube::Soon()).status().code() == StatusCode::kNotFound)
      return NoSuchNode(node);
    if (project.empty()) continue;
    if (!gains.contains(project)) RETURN_IF_ERROR(GetProject(client, project).status());
    gains[project].push_back(node);
  }
  for (const json::value& project : all) {
    const auto leaves = [&](const std::string& node) {
      return projects.contains(node) && projects.at(node) != NameOf(project);
    };
    if (const auto nodes = AsStrings(At(project, {"spec", "nodes"}));
        FindIf(nodes, leaves) != nullptr)
      RETURN_IF_ERROR(SetNodes(client, NameOf(project),
                               [&](std::vector<std::string>& own) { std::erase_if(own, leaves); }));
  }
  for (const auto& [project, nodes] : gains)
    RETURN_IF_ERROR(
        WithContext(GiveNodes(client, project, nodes),
                    fmt::format("{} now serve all projects, since {} could not take them",
                                Join(nodes, ", "), project)));
  return Join(lines, "\n");
}

StatusOr<ReviewedChange> ChangeAndReview(kube::Client& client,
                                         const std::function<StatusOr<std::string>()>& change) {
  const StatusOr<ProjectObjects> before = ListProjects(client);
  ReviewedChange reviewed;
  ASSIGN_OR_RETURN(reviewed.done, change());
  if (!before.ok()) return reviewed;
  const StatusOr<ProjectObjects> after = ListProjects(client);
  const StatusOr<ClusterView> cluster = ReadNodesAndCoordinators(client);
  if (after.ok() && cluster.ok())
    reviewed.warnings = ProjectWarnings(*before, *after, cluster->nodes, SettingsOf(*cluster));
  return reviewed;
}

StatusOr<std::string> DeleteWorkload(kube::Client& client, const ObjectKey& workload) {
  if (workload.name.empty() || workload.ns.empty() ||
      (workload.kind != "Pod" && FindOwnerKind(workload.kind) == nullptr))
    return Invalid("delete a {} with kubectl", Quote(workload.kind));
  ASSIGN_OR_RETURN(const json::value object, client.Get(kube::ObjectPath(workload), kube::Soon()));
  if (const OwnerName owner = ReadOwnerName(object); !owner.kind.empty() && owner.kind != "CronJob")
    return Invalid("{0} {1} would make it again; delete that: kubectl delete -n {2} {3}/{1}",
                   owner.kind, owner.name, workload.ns, ToLower(owner.kind));
  RETURN_IF_ERROR(client.Delete(kube::ObjectPath(workload),
                                json::object{{"propagationPolicy", "Background"}}, kube::Soon()));
  return fmt::format("{}/{} deleted", ToLower(workload.kind), workload.name);
}

}  // namespace amvgpu::console
