#include "daemon/deviceplugin/client.h"

#include <grpcpp/create_channel.h>

#include "api/names.h"
#include "base/files.h"
#include "daemon/deviceplugin/records.h"
#include "daemon/deviceplugin/sockets.h"
#include "proto/channel.h"
#include "proto/device_plugin.grpc.pb.h"
#include "proto/pod_resources.grpc.pb.h"

namespace amvgpu {
namespace {

void SetDeadline(grpc::ClientContext& context, Deadline deadline) {
  context.set_deadline(std::chrono::system_clock::now() + TimeLeft(deadline));
}

Status ToStatus(const grpc::Status& status, const std::string& socket) {
  return status.ok()
             ? OkStatus()
             : Unavailable("no answer from kubelet on {}: {}", socket, status.error_message());
}

}  // namespace

Status RegisterWithKubelet(const std::string& kubelet_dir, const std::string& resource,
                           const std::vector<std::string>& socket_paths, Deadline deadline) {
  RETURN_IF_ERROR(CheckSockets(kubelet_dir, socket_paths));
  const std::string socket = RegistrationSocket(kubelet_dir);
  v1beta1::RegisterRequest request;
  request.set_version("v1beta1");
  request.set_socket_name(BaseName(socket_paths.front()));
  request.set_resource_name(resource);
  request.mutable_options()->set_pre_start_required(true);
  request.mutable_options()->set_preferred_allocation_available(true);
  grpc::ClientContext context;
  SetDeadline(context, deadline);
  v1beta1::Empty nothing;
  const grpc::Status status =
      v1beta1::Registration::NewStub(ConnectTo(socket))->Register(&context, request, &nothing);
  if (status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED)
    return Error(StatusCode::kDeadlineExceeded, "kubelet has not answered in time on {}", socket);
  return ToStatus(status, socket);
}

StatusOr<std::vector<KubeletPod>> ListKubeletPods(const std::string& kubelet_dir,
                                                  Deadline deadline) {
  const std::string socket = kubelet_dir + "/pod-resources/kubelet.sock";
  grpc::ClientContext context;
  SetDeadline(context, deadline);
  v1::PodList list;
  RETURN_IF_ERROR(ToStatus(
      v1::PodResourcesLister::NewStub(ConnectTo(socket))->List(&context, {}, &list), socket));
  std::vector<KubeletPod> pods;
  for (const auto& listed : list.pods()) {
    KubeletPod& pod = pods.emplace_back(KubeletPod{{listed.pod_namespace(), listed.name()}});
    for (const auto& container : listed.containers()) {
      if (!container.cpu_ids().empty())
        pod.pinned_cpus[container.name()].assign(container.cpu_ids().begin(),
                                                 container.cpu_ids().end());
      for (const auto& devices : container.devices()) {
        if (devices.resource_name() == names::kGpu)
          pod.containers_with_gpus.push_back(container.name());
      }
    }
  }
  return pods;
}

}  // namespace amvgpu
