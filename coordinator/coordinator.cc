#include "coordinator/coordinator.h"

#include "base/log.h"
#include "coordinator/extender.h"
#include "coordinator/webhook.h"
#include "http/server.h"

namespace amvgpu {
namespace {

http::Route JsonRoute(std::string path, std::function<json::value(const json::value&)> handler,
                      bool blocks = false) {
  auto handle = [answer = std::move(handler)](const std::string& body) {
    const StatusOr<json::value> request = ParseJson(body);
    if (!request.ok()) return http::Response{400, Message(request.status()) + "\n"};
    return http::Response{200, ToText(answer(*request)), "application/json"};
  };
  return {http::Route::Method::kPost, std::move(path), std::move(handle), blocks};
}

}  // namespace

Status RunCoordinator(const CoordinatorOptions& options, const std::function<void()>& wait) {
  if (options.certificate_file.empty() || options.key_file.empty()) {
    return Invalid("the webhook needs a certificate: set --cert-file and --key-file");
  }
  // Whoever reaches the extender can bind pods.
  if (!options.extender_address.starts_with("127.") &&
      !options.extender_address.starts_with("[::1]:")) {
    return Invalid("--extender-address must be on loopback, such as 127.0.0.1:9396");
  }
  ASSIGN_OR_RETURN(kube::Connection connection, kube::LoadConnection(options.kubeconfig));
  kube::Client client(std::move(connection));
  Extender extender(client);

  const auto review = [&](const json::value& request) {
    return Review(request, options.scheduler_name);
  };
  ASSIGN_OR_RETURN(
      const auto webhook_server,
      http::Server::Start({options.webhook_address, options.certificate_file, options.key_file},
                          {JsonRoute("/webhook", review)}));
  ASSIGN_OR_RETURN(
      const auto extender_server,
      http::Server::Start(
          {options.extender_address},
          {JsonRoute("/filter", std::bind_front(&Extender::Filter, &extender)),
           JsonRoute("/prioritize", std::bind_front(&Extender::Prioritize, &extender)),
           JsonRoute("/bind", std::bind_front(&Extender::Bind, &extender), /*blocks=*/true)}));
  ASSIGN_OR_RETURN(const auto probe_server,
                   http::Server::Start({options.probe_address},
                                       http::ProbeRoutes([&] { return extender.Readiness(); })));
  log::Info("coordinating for scheduler {}", options.scheduler_name);
  wait();
  return OkStatus();
}

}  // namespace amvgpu
