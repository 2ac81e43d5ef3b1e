// Changes to projects and their workloads. Each returns what it did, in kubectl's words.
#pragma once

#include <functional>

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

struct ReviewedChange {
  std::string done;
  std::vector<std::string> warnings;
};

// Runs one of the changes above, and warns of its side effects. A user who may not list Projects
// and nodes gets no warnings.
StatusOr<ReviewedChange> ChangeAndReview(kube::Client& client,
                                         const std::function<StatusOr<std::string>()>& change);

StatusOr<std::string> DeleteWorkload(kube::Client& client, const ObjectKey& workload);

// With a message that helps if there is none.
StatusOr<json::value> GetProject(kube::Client& client, const std::string& name);

}  // namespace amvgpu::console
