#include "console/actions/members.h"

#include <absl/strings/strip.h>

#include "base/collections.h"
#include "base/text.h"
#include "console/actions/projects.h"
#include "console/manifests/manifests.h"
#include "kube/paths.h"

namespace amvgpu::console {
namespace {

constexpr std::array kRoles = {"view", "edit", "admin"};
constexpr const char* kRbac = "rbac.authorization.k8s.io";

ObjectKey BindingOf(const std::string& project, const std::string& role) {
  return {"RoleBinding", project, "amvgpu-" + role};
}

bool Is(const json::value& subject, const Member& member) {
  return AsString(At(subject, {"kind"})) == member.kind &&
         AsString(At(subject, {"name"})) == member.name;
}

Status CreateFor(kube::Client& client, const json::value& project, const ObjectKey& key,
                 json::object fields) {
  const json::object owner = {{"apiVersion", At(project, {"apiVersion"})},
                              {"kind", "Project"},
                              {"name", NameOf(project)},
                              {"uid", At(project, {"metadata", "uid"})}};
  fields["metadata"] = json::object{{"name", key.name}, {"ownerReferences", json::array({owner})}};
  return client.Create(kube::CollectionPath(key.kind, key.ns), fields, kube::Soon());
}

Status SetSubject(kube::Client& client, const json::value& project, const ObjectKey& binding,
                  const std::string& cluster_role, const Member& member, bool is_in) {
  const json::object subject = {{"apiGroup", kRbac}, {"kind", member.kind}, {"name", member.name}};
  Status status = client.Amend(
      kube::ObjectPath(binding), [&](const json::value& object) -> StatusOr<json::object> {
        json::array subjects;
        for (const json::value& other : AsArray(At(object, {"subjects"}))) {
          if (!Is(other, member)) subjects.push_back(other);
        }
        if (is_in) subjects.push_back(subject);
        return json::object{{"subjects", std::move(subjects)}};
      });
  if (status.code() != StatusCode::kNotFound) return status;
  const json::object role = {{"apiGroup", kRbac}, {"kind", "ClusterRole"}, {"name", cluster_role}};
  return is_in ? CreateFor(client, project, binding,
                           {{"roleRef", role}, {"subjects", json::array({subject})}})
               : OkStatus();
}

Status LetRead(kube::Client& client, const json::value& project, const Member& member, bool may) {
  const std::string name = "amvgpu-project-" + NameOf(project);
  const json::object rule = {{"apiGroups", ToJsonArray({"amvgpu.io"})},
                             {"resources", ToJsonArray({"projects"})},
                             {"resourceNames", ToJsonArray({NameOf(project)})},
                             {"verbs", ToJsonArray({"get"})}};
  const Status made =
      may ? CreateFor(client, project, {"ClusterRole", "", name}, {{"rules", json::array({rule})}})
          : OkStatus();
  if (made.code() != StatusCode::kAborted) RETURN_IF_ERROR(made);
  return SetSubject(client, project, {"ClusterRoleBinding", "", name}, name, member, may);
}

}  // namespace

StatusOr<json::array> ListMembers(kube::Client& client, const std::string& project) {
  json::array members;
  for (const char* role : kRoles) {
    const StatusOr<json::value> binding =
        client.Get(kube::ObjectPath(BindingOf(project, role)), kube::Soon());
    if (binding.status().code() == StatusCode::kNotFound) continue;
    RETURN_IF_ERROR(binding.status());
    for (const json::value& subject : AsArray(At(*binding, {"subjects"})))
      members.push_back(json::object{
          {"kind", At(subject, {"kind"})}, {"name", At(subject, {"name"})}, {"role", role}});
  }
  return members;
}

StatusOr<json::array> ListMemberships(kube::Client& client, const std::string& ns) {
  json::array memberships;
  for (const char* role : kRoles) {
    const auto add = [&](const json::value& binding) {
      for (const json::value& subject : AsArray(At(binding, {"subjects"})))
        memberships.push_back({{"kind", AsString(At(subject, {"kind"}))},
                               {"name", AsString(At(subject, {"name"}))},
                               {"project", NamespaceOf(binding)},
                               {"role", role}});
    };
    const std::string path = kube::CollectionPath("RoleBinding", ns) + "?fieldSelector=" +
                             kube::Escape("metadata.name=" + BindingOf(ns, role).name);
    RETURN_IF_ERROR(client.List(path, add, kube::kWhileItProgresses).status());
  }
  return memberships;
}

StatusOr<std::string> SetMember(kube::Client& client, const std::string& project_name,
                                const Member& member, const std::string& role) {
  if (!role.empty() && !Contains(kRoles, role))
    return Invalid("the role {} is not one of view, edit, admin", Quote(role));
  if (Trim(member.name).empty() || (member.kind != "User" && member.kind != "Group"))
    return Invalid("a member is a User or a Group, with a name");
  ASSIGN_OR_RETURN(const json::value project, GetProject(client, project_name));
  ASSIGN_OR_RETURN(const json::array members, ListMembers(client, project_name));
  const std::string who = fmt::format("{} {}", ToLower(member.kind), member.name);
  if (role.empty() &&
      FindIf(members, [&](const json::value& it) { return Is(it, member); }) == nullptr)
    return Error(StatusCode::kNotFound, "{} is no member of {}; `project describe` lists them", who,
                 project_name);

  // The new role first, since RBAC may refuse it.
  if (!role.empty())
    RETURN_IF_ERROR(SetSubject(client, project, BindingOf(project_name, role), role, member, true));
  for (const char* other : kRoles) {
    if (other != role)
      RETURN_IF_ERROR(
          SetSubject(client, project, BindingOf(project_name, other), other, member, false));
  }
  const Status reads = LetRead(client, project, member, !role.empty());
  if (reads.code() != StatusCode::kPermissionDenied) RETURN_IF_ERROR(reads);
  return (role.empty() ? fmt::format("{} removed from {}", who, project_name)
                       : fmt::format("{} has the role {} in {}", who, role, project_name)) +
         (reads.ok() ? ""
                     : "; only a cluster administrator can change who reads the Project itself");
}

json::value MemberKubeconfig(const std::string& project, const json::value& cluster,
                             const OidcLogin& login, std::string name) {
  if (name.empty()) {
    const std::string server = AsString(At(cluster, {"server"}));
    name =
        project + "@" + std::string(absl::StripSuffix(absl::StripPrefix(server, "https://"), "/"));
  }
  json::object address;
  for (const char* key : {"server", "certificate-authority-data", "tls-server-name"}) {
    if (!At(cluster, {key}).is_null()) address[key] = At(cluster, {key});
  }
  std::vector<std::string> arguments = {"oidc-login", "get-token",
                                        "--oidc-issuer-url=" + login.issuer,
                                        "--oidc-client-id=" + login.client_id};
  for (const std::string& scope : login.scopes) arguments.push_back("--oidc-extra-scope=" + scope);
  const json::object exec = {{"apiVersion", "client.authentication.k8s.io/v1"},
                             {"command", "kubectl"},
                             {"args", ToJsonArray(arguments)},
                             {"interactiveMode", "IfAvailable"}};
  const auto named = [&](const char* kind, json::object entry) {
    return json::array({json::object{{"name", name}, {kind, std::move(entry)}}});
  };
  return json::object{
      {"apiVersion", "v1"},
      {"kind", "Config"},
      {"current-context", name},
      {"clusters", named("cluster", address)},
      {"contexts", named("context", {{"cluster", name}, {"user", name}, {"namespace", project}})},
      {"users", named("user", {{"exec", exec}})}};
}

}  // namespace amvgpu::console
