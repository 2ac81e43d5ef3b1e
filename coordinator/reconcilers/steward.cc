#include "coordinator/reconcilers/steward.h"

#include <algorithm>

#include "coordinator/reconcilers/suspension.h"
#include "coordinator/webhook/quota_webhook.h"
#include "kube/paths.h"
#include "policy/quota/gangs.h"
#include "policy/quota/membership.h"
#include "policy/quota/standing.h"
#include "policy/quota/status.h"

namespace amvgpu {

Steward::Steward(kube::Client& client, SharedCluster& cluster, const Watches& watches,
                 const Leadership& leadership, WebhookConfig* config)
    : client_(client), cluster_(cluster), leadership_(leadership), config_(config) {
  if (config_ != nullptr) subscription_ = config_->changes().Subscribe([this] { worker_.Wake(); });
  quota_subscription_ = watches.quota_changes().Subscribe([this] { worker_.Wake(); });
  worker_.Start([this](const std::stop_token&) {
    constexpr Duration kRest{500};
    if (!cluster_.Lock()->leading || !leadership_.MayWrite()) return kRest;
    const StatusOr<bool> scoped = ScopeWebhook();
    Status status = scoped.status();
    status.Update(ResumeOwners());
    // A Project must not show Ready before its pods are gated.
    if (scoped.value_or(true) && Clock::now() >= statuses_due_) status.Update(WriteStatuses());
    problem_.Report(Message(status));
    return kRest;
  });
}

Status Steward::ResumeOwners() {
  const std::vector<ObjectKey> owners = OwnersToResume(*cluster_.Lock());
  Status status;
  for (const ObjectKey& owner : owners) {
    const Status resumed = Resume(client_, owner);
    if (resumed.code() != StatusCode::kAborted)
      status.Update(WithContext(
          resumed, fmt::format("cannot resume {} {}/{}", owner.kind, owner.ns, owner.name)));
  }
  return status;
}

StatusOr<bool> Steward::ScopeWebhook() {
  std::set<std::string> namespaces;
  {
    const auto cluster = cluster_.Lock();
    if (!cluster->leading) return false;
    Refresh(*cluster);
    namespaces = GovernedNamespaces(*cluster);
  }
  if (config_ == nullptr) return true;
  return config_->Ensure(
      [&](json::array& webhooks) { return ScopeQuotaWebhook(webhooks, namespaces); });
}

Status Steward::WriteStatuses() {
  constexpr size_t kMaxAtOnce = 25;
  std::vector<StatusUpdate> updates;
  if (const auto cluster = cluster_.Lock(); cluster->leading) {
    Refresh(*cluster);
    updates = StatusUpdates(*cluster);
  }
  Status status;
  for (size_t i = 0; i < std::min(updates.size(), kMaxAtOnce); ++i) {
    const StatusUpdate& update = updates[next_status_++ % updates.size()];
    json::array patch;
    patch.push_back({{"op", "test"}, {"path", "/metadata/uid"}, {"value", update.uid}});
    patch.push_back({{"op", "add"}, {"path", "/status"}, {"value", update.status}});
    const Status written =
        client_.JsonPatch(kube::ObjectPath(update.key) + "/status", patch, kube::Soon());
    if (written.code() != StatusCode::kNotFound)
      status.Update(WithContext(written, fmt::format("cannot write the status of {} {}",
                                                     update.key.kind, update.key.name)));
  }
  statuses_due_ = After(Duration(400));
  return status;
}

}  // namespace amvgpu
