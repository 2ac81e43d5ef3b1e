#pragma once

#include <set>
#include <string>

#include "coordinator/core/leadership.h"
#include "coordinator/webhook/webhook_config.h"

namespace amvgpu {

// The leader's writes to objects other than pods: it resumes owners, keeps the statuses of Projects
// and queues, and tells the webhook which namespaces a quota governs.
class Steward {
 public:
  // `config` may be null.
  Steward(kube::Client& client, SharedCluster& cluster, const Watches& watches,
          const Leadership& leadership, WebhookConfig* config);

 private:
  Status ResumeOwners();
  StatusOr<bool> ScopeWebhook();
  Status WriteStatuses();

  kube::Client& client_;
  SharedCluster& cluster_;
  const Leadership& leadership_;
  WebhookConfig* const config_;
  size_t next_status_ = 0;
  Deadline statuses_due_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription subscription_;
  ChangeSignal::Subscription quota_subscription_;
};

}  // namespace amvgpu
