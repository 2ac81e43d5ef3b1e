// Changes to projects and their workloads. Each returns what it did, in kubectl's words.
#pragma once

#include <functional>

#include "api/owner.h"
#include "kube/client.h"

namespace amvgpu::console {

inline constexpr const char* kPodSecurityLabel = "pod-security.kubernetes.io/enforce";

// `spec` is a Project's. It also makes the namespace, if that is missing. With a level of Pod
// Security, such as "baseline", the namespace enforces that.
StatusOr<std::string> CreateProject(kube::Client& client, const std::string& name,
                                    const json::object& spec, const std::string& pod_security);
// `spec` is a merge patch: null removes a field. `seen` is the spec that its author had before
// them, or null. Then it is kAborted if someone else has changed one of the same fields since.
StatusOr<std::string> ChangeProject(kube::Client& client, const std::string& name,
                                    const json::object& spec, const json::value& seen = nullptr);
// Its members lose their rights. The namespace, its pods and its secrets stay.
StatusOr<std::string> DeleteProject(kube::Client& client, const std::string& name);

// Each node gets the project that it maps to, or with "" none. It is kAborted if a node of `seen`
// has another project by now.
StatusOr<std::string> AssignNodes(kube::Client& client, const StringMap& projects,
                                  const StringMap& seen = {});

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
