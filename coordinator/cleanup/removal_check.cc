#include "coordinator/cleanup/removal_check.h"

#include <vector>

#include "api/pod.h"
#include "base/log.h"
#include "kube/client.h"
#include "kube/paths.h"

namespace amvgpu {
namespace {

// kubelet reports that a pod has finished only after its claims are released.
bool NeedsDraDriver(const Pod& pod) {
  return IsByClaim(pod) && !pod.node.empty() && !pod.finished();
}

Status RefuseRemoval(const std::vector<std::string>& pods) {
  constexpr size_t kMostNamed = 50;
  std::string list;
  for (size_t i = 0; i < pods.size() && i < kMostNamed; ++i) list += "\n  " + pods[i];
  if (pods.size() > kMostNamed) list += fmt::format("\n  and {} more", pods.size() - kMostNamed);
  return Invalid(
      "these pods have GPUs through DRA, and could never end without amvgpu's plugin:{}\n"
      "Delete them, or the workloads that own them, and run `helm uninstall` again. To keep amvgpu "
      "instead, run `helm rollback` to the last revision in `helm history`. To uninstall all the "
      "same, add --no-hooks; the pods then need `kubectl delete --force`",
      list);
}

}  // namespace

Status CheckRemoval(const std::string& kubeconfig) {
  ASSIGN_OR_RETURN(kube::Connection connection, kube::LoadConnection(kubeconfig));
  kube::Client client(std::move(connection));
  std::vector<std::string> pods;
  const auto visit = [&](const json::value& object) {
    if (const Pod pod = ReadPod(object); NeedsDraDriver(pod)) pods.push_back(pod.name.Text());
  };
  RETURN_IF_ERROR(
      client.List(kube::CollectionPath("Pod"), visit, kube::kWhileItProgresses).status());
  if (!pods.empty()) return RefuseRemoval(pods);
  log::Info("no pod has GPUs through DRA");
  return OkStatus();
}

}  // namespace amvgpu
