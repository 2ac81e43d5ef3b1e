// A project's members are the subjects of its namespace's RoleBindings amvgpu-view, amvgpu-edit and
// amvgpu-admin. They may also read their own Project. All of it is deleted with the Project.
#pragma once

#include "kube/client.h"

namespace amvgpu::console {

struct Member {
  std::string kind;  // "User" or "Group"
  std::string name;
};

// Each has a kind, a name and a role.
StatusOr<json::array> ListMembers(kube::Client& client, const std::string& project);

// The same with a `project`, for all projects that the user may see; `ns` narrows that to one.
StatusOr<json::array> ListMemberships(kube::Client& client, const std::string& ns);

// `role` is view, edit or admin; "" removes the member.
StatusOr<std::string> SetMember(kube::Client& client, const std::string& project,
                                const Member& member, const std::string& role);

struct OidcLogin {
  std::string issuer;
  std::string client_id;
  std::vector<std::string> scopes;
};

// Of `cluster`, a kubeconfig's entry, it takes only the address and the authority. Its entries
// are called `name`, by default PROJECT@SERVER: of equal names in merged files, kubectl keeps one.
json::value MemberKubeconfig(const std::string& project, const json::value& cluster,
                             const OidcLogin& login, std::string name);

}  // namespace amvgpu::console
