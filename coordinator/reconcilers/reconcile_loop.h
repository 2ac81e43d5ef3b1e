#pragma once

#include "coordinator/core/leadership.h"
#include "coordinator/reconcilers/past_use_reconciler.h"
#include "coordinator/reconcilers/placeholder_reconciler.h"
#include "coordinator/reconcilers/status_reconciler.h"
#include "coordinator/webhook/webhook_config.h"

namespace amvgpu {

// Runs the reconcilers of all kinds but pods, while this replica leads.
class ReconcileLoop {
 public:
  // `config` may be null.
  ReconcileLoop(kube::Client& client, SharedScheduler& scheduler, const Watches& watches,
                const Leadership& leadership, WebhookConfig* config, const PodName& own_pod);

 private:
  StatusReconciler statuses_;
  PastUseReconciler past_use_;
  PlaceholderReconciler placeholders_;
  log::Problem problem_;
  Worker worker_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
