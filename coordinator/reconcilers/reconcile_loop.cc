#include "coordinator/reconcilers/reconcile_loop.h"

#include "coordinator/reconcilers/owner_reconciler.h"
#include "coordinator/reconcilers/webhook_reconciler.h"

namespace amvgpu {

ReconcileLoop::ReconcileLoop(kube::Client& client, SharedScheduler& scheduler,
                             const Watches& watches, const Leadership& leadership,
                             WebhookConfig* config, const PodName& own_pod)
    : placeholders_(own_pod) {
  const auto wake = [this] { worker_.Wake(); };
  if (config != nullptr) subscriptions_.push_back(config->changes().Subscribe(wake));
  subscriptions_.push_back(watches.quota_changes().Subscribe(wake));
  worker_.Start([this, &client, &scheduler, &leadership, config](const std::stop_token&) {
    constexpr Duration kRest{500};
    if (!scheduler.Lock()->leading() || !leadership.MayWrite()) return kRest;
    const StatusOr<bool> scoped =
        config == nullptr ? true : ReconcileQuotaWebhook(*config, scheduler);
    Status status = scoped.status();
    status.Update(ReconcileOwners(client, scheduler));
    status.Update(past_use_.Reconcile(client, scheduler));
    status.Update(placeholders_.Reconcile(client, scheduler));
    // A Project must not show Ready before its pods are gated.
    if (scoped.value_or(true)) status.Update(statuses_.Reconcile(client, scheduler));
    problem_.Report(Message(status));
    return kRest;
  });
}

}  // namespace amvgpu
