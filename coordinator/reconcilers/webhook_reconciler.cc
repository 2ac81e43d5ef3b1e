#include "coordinator/reconcilers/webhook_reconciler.h"

#include "coordinator/webhook/quota_webhook.h"

namespace amvgpu {

StatusOr<bool> ReconcileQuotaWebhook(WebhookConfig& config, SharedScheduler& scheduler) {
  std::set<std::string> namespaces;
  {
    const auto locked = scheduler.Lock();
    if (!locked->leading()) return false;
    namespaces = GovernedNamespaces(locked->cache().catalog(), scheduler.settings());
  }
  return config.Ensure(
      [&](json::array& webhooks) { return ScopeQuotaWebhook(webhooks, namespaces); });
}

}  // namespace amvgpu
