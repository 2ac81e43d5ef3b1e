// A ResourceQuota, as far as it limits GPU memory and compute.
#pragma once

#include <map>
#include <string>

#include "api/selectors.h"
#include "base/json.h"
#include "model/allocation.h"

namespace amvgpu {

// What a ResourceQuota's scopes ask of a pod.
struct QuotaScope {
  std::string priority_class;
  bool terminating = false;  // it has activeDeadlineSeconds
  bool best_effort = true;
  bool cross_namespace_affinity = false;

  auto operator<=>(const QuotaScope&) const = default;
};

struct ResourceQuota {
  std::string uid;
  std::string ns;
  ResourceQuotaLimit limit;
  Selector scopes;  // the keys are the scopes' names

  bool operator==(const ResourceQuota&) const = default;

  bool Covers(const QuotaScope& pod) const;
};

// What a namespace's pods use.
using ScopedUse = std::map<QuotaScope, ResourceQuotaUse>;

// What the tightest of the quotas that cover a pod leaves for it. They are by UID.
ResourceQuotaLimit QuotaLeft(const std::map<std::string, ResourceQuota>& quotas,
                             const ScopedUse& use, const QuotaScope& pod);

QuotaScope ReadQuotaScope(const json::value& pod_spec);
ResourceQuota ReadResourceQuota(const json::value& object);

}  // namespace amvgpu
