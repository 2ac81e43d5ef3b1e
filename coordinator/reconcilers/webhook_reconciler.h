#pragma once

#include "coordinator/core/shared_scheduler.h"
#include "coordinator/webhook/webhook_config.h"

namespace amvgpu {

// Tells the quota webhook which namespaces a quota governs. Returns whether it knew already.
StatusOr<bool> ReconcileQuotaWebhook(WebhookConfig& config, SharedScheduler& scheduler);

}  // namespace amvgpu
