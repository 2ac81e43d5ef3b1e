#include "daemon/pod_security.h"

#include "base/log.h"
#include "kube/client.h"
#include "kube/paths.h"

namespace amvgpu {

Status AllowPrivilegedPods(const std::string& kubeconfig, const std::string& ns) {
  ASSIGN_OR_RETURN(kube::Connection connection, kube::LoadConnection(kubeconfig));
  kube::Client client(std::move(connection));
  const StringMap labels = {{"pod-security.kubernetes.io/enforce", "privileged"}};
  RETURN_IF_ERROR(WithContext(client
                                  .MergePatch(kube::ObjectPath({"Namespace", "", ns}),
                                              kube::MetadataPatch({}, "", labels), kube::Soon())
                                  .status(),
                              "cannot label namespace " + ns));
  log::Info("namespace {} allows privileged pods", ns);
  return OkStatus();
}

}  // namespace amvgpu
