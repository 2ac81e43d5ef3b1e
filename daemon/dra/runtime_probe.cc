#include "daemon/dra/runtime_probe.h"

#include "base/files.h"
#include "daemon/dra/support.h"
#include "proto/channel.h"
#include "proto/cri.grpc.pb.h"

namespace amvgpu {
namespace {

StatusOr<bool> AskForCdiSetting(const std::string& socket) {
  if (socket.empty()) return Unavailable("--runtime-socket is empty");
  if (!Exists(socket)) return Unavailable("the plugin sees no {}", socket);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(2));
  runtime::v1::StatusRequest request;
  request.set_verbose(true);
  runtime::v1::StatusResponse response;
  const grpc::Status status =
      runtime::v1::RuntimeService::NewStub(ConnectTo(socket))->Status(&context, request, &response);
  if (!status.ok()) return Unavailable("no answer on {}: {}", socket, status.error_message());
  const auto config = response.info().find("config");
  return ReadCdiSetting(config == response.info().end() ? "" : config->second);
}

}  // namespace

Status RuntimeProbe::Check(const std::string& runtime_version, Duration age) {
  const MutexLock lock(mutex_);
  const bool is_new = asked_version_ != runtime_version;
  if (HasCdiSetting(runtime_version) && (is_new || Clock::now() > asked_at_ + age)) {
    StatusOr<bool> answer = AskForCdiSetting(socket_);
    if (is_new || answer.ok() || !setting_.ok()) setting_ = std::move(answer);
    asked_version_ = runtime_version;
    asked_at_ = Clock::now();
  }
  return CheckRuntimeHasCdi(runtime_version, setting_);
}

}  // namespace amvgpu
