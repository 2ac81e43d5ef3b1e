#include "coordinator/coordinator.h"

#include <unistd.h>

#include <array>

#include "coordinator/claims/claim_gates.h"
#include "coordinator/core/scheduler_loop.h"
#include "coordinator/extender/binder.h"
#include "coordinator/extender/extender.h"
#include "coordinator/metrics/metrics.h"
#include "coordinator/reconcilers/pod_writer.h"
#include "coordinator/reconcilers/reconcile_loop.h"
#include "coordinator/reconcilers/settings_publisher.h"
#include "coordinator/reconcilers/skew_check.h"
#include "coordinator/reports/report_publisher.h"
#include "coordinator/webhook/certificate_keeper.h"
#include "coordinator/webhook/webhook.h"
#include "http/json_route.h"
#include "kube/cache_metrics.h"

namespace amvgpu {
namespace {

Status CheckOptions(const CoordinatorOptions& options) {
  if (options.certificate.file.empty() != options.certificate.key_file.empty() ||
      (options.certificate.key_file.empty() && options.webhook_config.empty()))
    return Invalid(
        "the webhook needs a certificate: set --webhook-config, or --cert-file and --key-file");
  // Whoever reaches the extender can bind pods.
  if (!options.extender_address.starts_with("127.") &&
      !options.extender_address.starts_with("[::1]:"))
    return Invalid("--extender-address must be on loopback, such as 127.0.0.1:9396");
  return OkStatus();
}

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<http::Route> MonitoringRoutes(SchedulerMetrics& of_scheduler, const Watches& watches,
                                          const UsageMeter& usage, const ClaimStore& claims,
                                          const CertificateKeeper& certificate,
                                          const SkewCheck& skew) {
  std::vector<http::Route> routes = http::ProbeRoutes([&] {
    RETURN_IF_ERROR(watches.Readiness());
    RETURN_IF_ERROR(skew.Readiness());
    return certificate.ready() ? OkStatus()
                               : Unavailable("the webhook has no trusted certificate yet");
  });
  routes.push_back({http::Route::Method::kGet, "/metrics",
                    [&](const http::Request&) {
                      http::Metrics metrics;
                      of_scheduler.Write(metrics);
                      usage.Write(metrics);
                      std::vector<kube::Reflector::State> caches = watches.states();
                      for (kube::Reflector::State& it : claims.states())
                        caches.push_back(std::move(it));
                      kube::WriteCacheMetrics(caches, metrics);
                      return std::move(metrics).ToResponse();
                    },
                    /*blocks=*/true});
  return routes;
}

}  // namespace

Status RunCoordinator(CoordinatorOptions options, const std::function<void()>& wait) {
  RETURN_IF_ERROR(CheckOptions(options));
  if (options.identity.empty()) options.identity = HostName();

  ASSIGN_OR_RETURN(const kube::Connection connection, kube::LoadConnection(options.kubeconfig));
  kube::Client client(connection);
  kube::Events events(&client, "amvgpu-coordinator", "");
  SharedScheduler scheduler(options.settings);
  ClaimStore claims(client, options.settings.delivery);
  PluginProbe plugins(options.settings.own_namespace);
  Watches watches(client, scheduler, claims, plugins);
  const Leadership leadership(client, options.settings.own_namespace, options.lease_name,
                              options.identity, scheduler, watches);
  const SchedulerLoop scheduler_loop(scheduler);
  kube::Client as_leader(connection, [&leadership] { return leadership.MayWrite(); });
  const PodWriter writer(as_leader, events, scheduler, leadership);
  const ClaimGates claim_gates(as_leader, events, claims, scheduler.settings(),
                               [&leadership] { return leadership.MayWrite(); });

  std::optional<WebhookConfig> config;
  if (!options.webhook_config.empty()) config.emplace(client, options.webhook_config);
  std::optional<WebhookConfig> late_config;
  if (!options.late_webhook_config.empty())
    late_config.emplace(client, options.late_webhook_config);
  ASSIGN_OR_RETURN(
      const auto webhook_server,
      http::Server::Start(
          {options.webhook_address, /*tls=*/true},
          {http::JsonRoute("/webhook",
                           std::bind_front(Review, std::ref(scheduler), std::cref(claims)),
                           /*blocks=*/options.settings.delivery == Delivery::kDra),
           http::JsonRoute("/updates", ReviewUpdate), http::JsonRoute("/claims", ReviewClaim),
           http::JsonRoute("/quotas",
                           std::bind_front(ReviewQuota, std::ref(client), std::ref(scheduler)),
                           /*blocks=*/true)}));
  const PodName own_pod{options.settings.own_namespace, options.pod_name};
  const ReconcileLoop reconcile_loop(as_leader, scheduler, watches, leadership,
                                     config ? &*config : nullptr, own_pod);
  const CertificateKeeper certificate(options.certificate, options.identity,
                                      config ? &*config : nullptr,
                                      late_config ? &*late_config : nullptr, *webhook_server);
  const SkewCheck skew(own_pod, options.corrects_scheduler_image, client);
  const SettingsPublisher settings_publisher(client, own_pod, options.settings);
  const UsageMeter usage(as_leader, scheduler, leadership, options.identity);
  const ReportPublisher reports(as_leader, scheduler, leadership, plugins, usage);
  SchedulerMetrics metrics(scheduler);
  std::vector<http::Route> verbs = ExtenderRoutes(scheduler);
  verbs.push_back(BindRoute(client, scheduler, claims, plugins, leadership));
  ASSIGN_OR_RETURN(const auto extender_server,
                   http::Server::Start({options.extender_address}, std::move(verbs)));
  ASSIGN_OR_RETURN(
      const auto monitoring_server,
      http::Server::Start({options.probe_address},
                          MonitoringRoutes(metrics, watches, usage, claims, certificate, skew)));
  log::Info("coordinating for scheduler {}", options.settings.scheduler_name);
  wait();
  return OkStatus();
}

}  // namespace amvgpu
