// Changes to projects and their workloads. Each returns what it did, in kubectl's words.
#pragma once

#include "api/owner.h"
#include "kube/client.h"

namespace amvgpu::console {

// `spec` is a Project's. It also makes the namespace, if that is missing.
StatusOr<std::string> CreateProject(kube::Client& client, const std::string& name,
                                    const json::object& spec);
// `spec` is a merge patch: null removes a field.
StatusOr<std::string> ChangeProject(kube::Client& client, const std::string& name,
                                    const json::object& spec);
// Its members lose their rights. The namespace, its pods and its secrets stay.
StatusOr<std::string> DeleteProject(kube::Client& client, const std::string& name);

// Each node gets the project that it maps to, or with "" none.
StatusOr<std::string> AssignNodes(kube::Client& client,
                                  const std::map<std::string, std::string>& projects);

StatusOr<std::string> DeleteWorkload(kube::Client& client, const ObjectKey& workload);

// With a message that helps if there is none.
StatusOr<json::value> GetProject(kube::Client& client, const std::string& name);

}  // namespace amvgpu::console
