#include "coordinator/webhook/quota_webhook.h"

#include "api/names.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

json::object SelectNamespaces(json::object selector, const std::set<std::string>& namespaces) {
  const json::value ours = {{"key", "kubernetes.io/metadata.name"},
                            {"operator", "In"},
                            {"values", ToJsonArray({namespaces.begin(), namespaces.end()})}};
  json::array expressions = AsArray(selector["matchExpressions"]);
  json::value* const present = FindIf(expressions, [&](const json::value& it) {
    return At(it, {"key"}) == At(ours, {"key"}) && At(it, {"operator"}) == "In";
  });
  (present != nullptr ? *present : expressions.emplace_back(nullptr)) = ours;
  selector["matchExpressions"] = std::move(expressions);
  return selector;
}

json::object NotGatedYet() {
  return {{"name", "not-gated-yet"},
          {"expression",
           fmt::format("!object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == '{}')",
                       names::kGate)}};
}

}  // namespace

Status ScopeQuotaWebhook(json::array& webhooks, const std::set<std::string>& namespaces) {
  const auto named = [&](const char* name) {
    return FindIf(webhooks, [&](const json::value& it) { return At(it, {"name"}) == name; });
  };
  const json::value* const for_gpus = named(names::kPodWebhook);
  if (for_gpus == nullptr) return Invalid("the webhook {} is missing", names::kPodWebhook);
  json::object twin = AsObject(*for_gpus);
  json::value* present = named(names::kQuotaWebhook);
  if (namespaces.empty()) {
    if (present != nullptr) webhooks.erase(present);
    return OkStatus();
  }
  if (present == nullptr) present = &webhooks.emplace_back(nullptr);
  twin["name"] = names::kQuotaWebhook;
  twin["namespaceSelector"] =
      SelectNamespaces(AsObject(At(*present, {"namespaceSelector"})), namespaces);
  twin["objectSelector"] = AsObject(At(*present, {"objectSelector"}));
  twin["matchConditions"].emplace_array().push_back(NotGatedYet());
  *present = std::move(twin);
  return OkStatus();
}

}  // namespace amvgpu
