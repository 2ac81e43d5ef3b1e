#include "console/views/quota_webhook.h"

#include <algorithm>

#include "api/names.h"

namespace amvgpu::console {

std::optional<QuotaWebhook> FindQuotaWebhook(const json::value& configuration) {
  const json::array& webhooks = AsArray(At(configuration, {"webhooks"}));
  for (size_t i = 0; i < webhooks.size(); ++i) {
    if (At(webhooks[i], {"name"}) != names::kQuotaWebhook) continue;
    const json::array& expressions =
        AsArray(At(webhooks[i], {"namespaceSelector", "matchExpressions"}));
    for (size_t k = 0; k < expressions.size(); ++k) {
      if (At(expressions[k], {"operator"}) == "In")
        return QuotaWebhook{AsString(At(configuration, {"metadata", "name"})), i, k,
                            AsStrings(At(expressions[k], {"values"}))};
    }
  }
  return std::nullopt;
}

std::string CommandToFree(const QuotaWebhook& webhook, const std::string& ns) {
  const std::vector<std::string>& all = webhook.namespaces;
  const std::string whole = fmt::format("/webhooks/{}", webhook.position);
  const std::string entry =
      fmt::format("{}/namespaceSelector/matchExpressions/{}/values/{}", whole, webhook.expression,
                  std::find(all.begin(), all.end(), ns) - all.begin());
  json::array patch;
  patch.push_back({{"op", "test"}, {"path", entry}, {"value", ns}});
  // The API server refuses an empty list, so the last namespace takes the webhook with it.
  patch.push_back({{"op", "remove"}, {"path", all.size() == 1 ? whole : entry}});
  return fmt::format("kubectl patch mutatingwebhookconfiguration {} --type json -p '{}'",
                     webhook.configuration, ToText(patch));
}

}  // namespace amvgpu::console
