#include "coordinator/cleanup/removal_check.h"

#include "api/pod.h"
#include "base/text.h"
#include "kube/client.h"
#include "kube/paths.h"

namespace amvgpu {

Status CheckRemoval(const std::string& kubeconfig) {
  constexpr size_t kMaxNamed = 10;
  ASSIGN_OR_RETURN(kube::Connection connection, kube::LoadConnection(kubeconfig));
  kube::Client client(std::move(connection));
  size_t count = 0;
  std::vector<std::string> named;
  const auto note = [&](const json::value& object) {
    const Pod pod = ReadPod(object);
    if (pod.node.empty() || pod.finished() || !IsByClaim(pod)) return;
    if (++count <= kMaxNamed) named.push_back(pod.name.Text());
  };
  RETURN_IF_ERROR(
      client.List(kube::CollectionPath("Pod"), note, kube::kWhileItProgresses).status());
  if (count == 0) return OkStatus();
  return Invalid(
      "these pods have GPUs through DRA, and could never end without amvgpu's plugin: {}{}. Delete "
      "them, and uninstall again. The Helm value cleanup.checkClaims=false turns this check off",
      Join(named, ", "), count > kMaxNamed ? fmt::format(" and {} more", count - kMaxNamed) : "");
}

}  // namespace amvgpu
