#include "coordinator/webhook/webhook_config.h"

#include "kube/paths.h"

namespace amvgpu {
namespace {

constexpr const char* kConfigKind = "MutatingWebhookConfiguration";

}  // namespace

WebhookConfig::WebhookConfig(kube::Client& client, std::string name)
    : client_(client),
      name_(std::move(name)),
      reflector_(client, {kConfigKind, "", "metadata.name=" + name_},
                 {[this](const json::value& object) { Remember(object); },
                  [this](const std::string&) { Remember({}); }, [this] { changes_.Notify(); }}) {}

void WebhookConfig::Remember(const json::value& object) {
  MutexLock lock(mutex_);
  object_ = object;
  lock.unlock();
  changes_.Notify();
}

StatusOr<bool> WebhookConfig::Ensure(const std::function<Status(json::array&)>& edit) {
  MutexLock lock(mutex_);
  const json::value object = object_;
  lock.unlock();
  if (!reflector_.synced()) return false;
  json::array webhooks = AsArray(At(object, {"webhooks"}));
  if (webhooks.empty())
    return Unavailable("the MutatingWebhookConfiguration {} does not exist", name_);
  RETURN_IF_ERROR(edit(webhooks));
  if (webhooks == AsArray(At(object, {"webhooks"}))) return true;
  const json::value patch = {
      {"metadata", json::object{{"resourceVersion", At(object, {"metadata", "resourceVersion"})}}},
      {"webhooks", std::move(webhooks)}};
  const Status status =
      client_.MergePatch(kube::ObjectPath({kConfigKind, "", name_}), patch, kube::Soon()).status();
  // After a conflict, the watch brings the other replica's change, and the caller tries again.
  if (!status.ok() && status.code() != StatusCode::kAborted)
    return WithContext(status, "cannot update " + name_);
  return false;
}

}  // namespace amvgpu
