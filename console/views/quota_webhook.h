// With no coordinator, names::kQuotaWebhook refuses every pod of the namespaces that a quota
// governs, and nobody takes a deleted Project's namespace off its list.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace amvgpu::console {

struct QuotaWebhook {
  std::string configuration;
  size_t position = 0;    // among the configuration's webhooks
  size_t expression = 0;  // the position of the one that lists the namespaces
  std::vector<std::string> namespaces;
};

// Nothing if this MutatingWebhookConfiguration lacks it.
std::optional<QuotaWebhook> FindQuotaWebhook(const json::value& configuration);

// The command that takes `ns`, one of its namespaces, off the list. It changes nothing if the list
// has changed meanwhile.
std::string CommandToFree(const QuotaWebhook& webhook, const std::string& ns);

}  // namespace amvgpu::console
