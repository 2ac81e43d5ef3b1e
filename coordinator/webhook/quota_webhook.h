#pragma once

#include <set>
#include <string>

#include "base/json.h"

namespace amvgpu {

// Adds, changes or removes names::kQuotaWebhook in `webhooks`. It is a twin of the chart's webhook
// for GPU pods that sees every pod of these namespaces, with no opting out. It is ours and not the
// chart's, so that Helm leaves it alone.
//
// Selectors that another controller has added to it stay: AKS would put them back at once.
Status ScopeQuotaWebhook(json::array& webhooks, const std::set<std::string>& namespaces);

}  // namespace amvgpu
