#include "health/exporter.h"

#include "base/files.h"
#include "base/text.h"
#include "proto/channel.h"
#include "proto/exporter.grpc.pb.h"

namespace amvgpu {
namespace {

ExporterWatch::Answer AskExporter(const std::string& socket, const std::stop_token& stop) {
  if (!Exists(socket)) return Error(StatusCode::kNotFound, "there is no {}", socket);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(5));
  const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
  metricssvc::StateList list;
  if (!metricssvc::MetricsService::NewStub(ConnectTo(socket))->List(&context, {}, &list).ok())
    return Unavailable("it does not answer on {}", socket);
  std::map<std::string, bool> devices;
  for (const auto& state : list.states()) {
    const std::string health = ToLower(state.health());
    if (health != "healthy" && health != "unhealthy") continue;
    bool& is_healthy = devices.emplace(ToLower(state.device()), true).first->second;
    is_healthy = is_healthy && health == "healthy";
  }
  return devices;
}

}  // namespace

ExporterWatch::ExporterWatch(std::string socket, Duration period) {
  worker_.Start([this, path = std::move(socket), period](const std::stop_token& stop) {
    Answer answer = AskExporter(path, stop);
    const MutexLock lock(mutex_);
    answer_ = std::move(answer);
    return period;
  });
}

std::optional<ExporterWatch::Answer> ExporterWatch::Take() {
  const MutexLock lock(mutex_);
  return std::exchange(answer_, std::nullopt);
}

}  // namespace amvgpu
