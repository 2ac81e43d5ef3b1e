#include "scheduler/decide/gating.h"

#include <algorithm>

#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/owner_chain.h"
#include "scheduler/decide/claims.h"
#include "scheduler/fit/fit.h"

namespace amvgpu {
namespace {

Status CheckZones(const Settings& settings, const ClusterPod& pod, const Project& project) {
  std::string foreign;
  const auto allows = [&](const Selector& selector) {
    return std::ranges::none_of(selector, [&](const Requirement& it) {
      const auto accepts = [&](const std::string& zone) { return it.Accepts(&zone); };
      if (it.key != settings.zone_label || it.op != "In" ||
          std::ranges::any_of(project.zones, accepts))
        return false;
      foreign = Join(it.values, " or ");
      return true;
    });
  };
  if (project.zones.empty() || !WantsDevices(pod) ||
      (allows(pod.rules.selector) &&
       (pod.rules.affinity.empty() || std::ranges::any_of(pod.rules.affinity, allows))))
    return OkStatus();
  return Invalid("project {} may not use zone {}; its zones are {}", project.name, foreign,
                 Join(project.zones, ", "));
}

// Whether a quota may govern the pod. An error refuses it. A pod with a node cannot have a gate,
// and counts once it is there.
StatusOr<bool> MayBeGoverned(const Cache& cache, const ClusterPod& pod) {
  const Catalog& catalog = cache.catalog();
  const Governance governance = GovernanceOf(pod.name.ns, catalog, cache.settings());
  if (governance == Governance::kExempt) return false;
  const WorkloadOptions options =
      TraceOwners(catalog, cache.settings(), pod.name.ns, pod.owner).options;
  if (governance == Governance::kRealKueue && options.managed_by_kueue) return false;
  if (governance == Governance::kProject) {
    RETURN_IF_ERROR(CheckZones(cache.settings(), pod, catalog.projects.at(pod.name.ns)));
    return pod.node.empty();
  }
  const bool names_queue = cache.settings().serves_kueue && !options.queue.empty();
  const bool has_queue =
      names_queue || (cache.settings().serves_kueue &&
                      catalog.local_queues.contains({"LocalQueue", pod.name.ns, "default"}));
  if (has_queue && !pod.node.empty() && !pod.is_mirror)
    return Invalid(
        "spec.nodeName would skip the queue; use a nodeSelector on kubernetes.io/hostname");
  return pod.node.empty() &&
         (governance == Governance::kLocalQueues || names_queue ||
          (WantsDevices(pod) && (!catalog.projects.empty() || options.gang.value_or(false))));
}

bool HasFreeDevices(const Cache& cache, const ClusterPod& pod) {
  const PodRequirements requirements = ReadRequirements(pod, cache.settings().placement);
  const Search search{requirements};
  return std::ranges::any_of(cache.nodes(), [&](const auto& node) {
    return !WhyNoDevices(search, *node, node->requested) && !WhyNodeIsRuledOut(search, *node);
  });
}

}  // namespace

StatusOr<PodMutation> ReviewNewPod(const Cache& cache, ClusterPod& pod, const ClaimLookup& lookup) {
  ASSIGN_OR_RETURN(const OwnClaims claims, ReadOwnClaims(pod, cache.settings(), lookup));
  ASSIGN_OR_RETURN(PodMutation mutation, MutatePod(pod, cache.settings()));
  RETURN_IF_ERROR(DeliverByClaims(cache, claims, pod, mutation));
  if (WantsDevices(pod) && pod.containers.front().role != Role::kApp &&
      std::ranges::any_of(cache.nodes(), [](const auto& it) { return it->refuses_init_sizes; }))
    MoveInitSizes(pod, mutation);
  ASSIGN_OR_RETURN(const bool governed, MayBeGoverned(cache, pod));
  const ResourceQuotaLimit quota = LimitThatWeKeep(
      QuotaLeft(cache.NamespaceOf(pod.name.ns).quotas, {}, pod.quota_scope), IsByClaim(pod));
  mutation.add_gate =
      !pod.gated && (governed || (WantsDevices(pod) &&
                                  (quota != ResourceQuotaLimit() || !cache.backfill().empty() ||
                                   !HasFreeDevices(cache, pod))));
  pod.gated = pod.gated || mutation.add_gate;
  return mutation;
}

}  // namespace amvgpu
