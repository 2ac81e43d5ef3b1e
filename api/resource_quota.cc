#include "api/resource_quota.h"

#include <algorithm>

#include "api/names.h"
#include "api/resources.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

template <typename Amount>
void Tighten(std::optional<Amount>& limit, const std::optional<Amount>& other) {
  if (other) limit = std::min(*other, limit.value_or(*other));
}

bool AsksForCpuOrMemory(const json::value& container_or_pod) {
  return std::ranges::any_of(std::array{"requests", "limits"}, [&](const char* list) {
    Resources resources = ReadResources(At(container_or_pod, {"resources", list}));
    return resources["cpu"] > 0 || resources["memory"] > 0;
  });
}

bool LooksAtOtherNamespaces(const json::value& term) {
  return !AsArray(At(term, {"namespaces"})).empty() || !At(term, {"namespaceSelector"}).is_null();
}

}  // namespace

bool ResourceQuota::Covers(const QuotaScope& pod) const {
  return std::ranges::all_of(scopes, [&](const Requirement& scope) {
    if (scope.key == "PriorityClass")
      return scope.Accepts(pod.priority_class.empty() ? nullptr : &pod.priority_class);
    return scope.key == (pod.terminating ? "Terminating" : "NotTerminating") ||
           scope.key == (pod.best_effort ? "BestEffort" : "NotBestEffort") ||
           (scope.key == "CrossNamespacePodAffinity" && pod.cross_namespace_affinity);
  });
}

ResourceQuotaLimit QuotaLeft(const std::map<std::string, ResourceQuota>& quotas,
                             const ScopedUse& use, const QuotaScope& pod) {
  ResourceQuotaLimit tightest;
  for (const auto& [uid, quota] : quotas) {
    if (!quota.Covers(pod)) continue;
    ResourceQuotaUse covered;
    for (const auto& [scope, amount] : use) {
      if (quota.Covers(scope)) covered += amount;
    }
    const ResourceQuotaLimit left = quota.limit.Less(covered);
    Tighten(tightest.memory, left.memory);
    Tighten(tightest.cores, left.cores);
    Tighten(tightest.devices, left.devices);
  }
  return tightest;
}

QuotaScope ReadQuotaScope(const json::value& pod_spec) {
  QuotaScope scope{.priority_class = AsString(At(pod_spec, {"priorityClassName"})),
                   .terminating = !At(pod_spec, {"activeDeadlineSeconds"}).is_null(),
                   .best_effort = !AsksForCpuOrMemory(pod_spec)};
  for (const char* list : {"containers", "initContainers"})
    scope.best_effort = scope.best_effort &&
                        std::ranges::none_of(AsArray(At(pod_spec, {list})), AsksForCpuOrMemory);
  for (const char* kind : {"podAffinity", "podAntiAffinity"}) {
    const json::value& affinity = At(pod_spec, {"affinity", kind});
    for (const json::value& term :
         AsArray(At(affinity, {"requiredDuringSchedulingIgnoredDuringExecution"})))
      scope.cross_namespace_affinity |= LooksAtOtherNamespaces(term);
    for (const json::value& weighted :
         AsArray(At(affinity, {"preferredDuringSchedulingIgnoredDuringExecution"})))
      scope.cross_namespace_affinity |= LooksAtOtherNamespaces(At(weighted, {"podAffinityTerm"}));
  }
  return scope;
}

ResourceQuota ReadResourceQuota(const json::value& object) {
  const json::value& spec = At(object, {"spec"});
  const Resources hard = ReadResources(At(spec, {"hard"}));
  ResourceQuota quota{AsString(At(object, {"metadata", "uid"})),
                      AsString(At(object, {"metadata", "namespace"}))};
  if (const auto* const memory = Find(hard, names::kMemoryQuota)) quota.limit.memory = MiB{*memory};
  if (const auto* const cores = Find(hard, names::kCoresQuota)) quota.limit.cores = Percent{*cores};
  if (const auto* const devices = Find(hard, names::kDevicesQuota)) quota.limit.devices = *devices;
  for (const std::string& scope : AsStrings(At(spec, {"scopes"})))
    quota.scopes.push_back({scope, "Exists"});
  for (const json::value& it : AsArray(At(spec, {"scopeSelector", "matchExpressions"})))
    quota.scopes.push_back({AsString(At(it, {"scopeName"})), AsString(At(it, {"operator"})),
                            AsStrings(At(it, {"values"}))});
  return quota;
}

}  // namespace amvgpu
