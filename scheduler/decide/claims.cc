#include "scheduler/decide/claims.h"

#include <algorithm>

#include "api/names.h"
#include "api/requests.h"
#include "base/collections.h"
#include "scheduler/cache/owner_chain.h"
#include "scheduler/quota/governance.h"

namespace amvgpu {
namespace {

// Kueue reads a job's limits from its template, but a plain pod's from the pod.
bool KueueCountsItsLimits(const Cache& cache, const ClusterPod& pod) {
  return GovernanceOf(pod.name.ns, cache.catalog(), cache.settings()) == Governance::kRealKueue &&
         !IsGangKind(pod.owner.owner.kind) &&
         TraceOwners(cache.catalog(), cache.settings(), pod.name.ns, pod.owner)
             .options.managed_by_kueue;
}

std::int64_t DevicesInLimits(const GpuRequests& gpus) {
  Peak<std::int64_t> peak;
  for (const auto& [role, request] : gpus.containers)
    peak.Add(role, request.of_claim ? 0 : request.devices);
  return peak.Get();
}

// The API server would refuse such a pod itself, if it still saw amd.com/gpu in it.
Status CheckDevicesQuota(const Cache& cache, const ClusterPod& pod) {
  const Cache::Namespace& ns = cache.NamespaceOf(pod.name.ns);
  for (const auto& [uid, quota] : ns.quotas) {
    if (!quota.limit.devices || !quota.Covers(pod.quota_scope)) continue;
    const std::int64_t wanted = DevicesInLimits(ReadRequirements(pod, {}).gpus);
    std::int64_t used = 0;
    for (const PodInfo* other : ns.pods) {
      if (other->state != PodState::kEnded && !other->is_lost &&
          quota.Covers(other->requirements->quota_scope))
        used += DevicesInLimits(other->requirements->gpus);
    }
    if (wanted > 0 && used + wanted > *quota.limit.devices)
      return Invalid("exceeded quota: requested: {0}={1}, used: {0}={2}, limited: {0}={3}",
                     names::kDevicesQuota, wanted, used, *quota.limit.devices);
  }
  return OkStatus();
}

void RenameGpuLimits(ClusterPod& pod, PodMutation& mutation) {
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    Container& container = pod.containers[i];
    if (container.request || !WantsDevices(container)) continue;
    mutation.add_claims.push_back(i);
    container.claims.push_back({ClaimNameFor(i)});
    if (std::exchange(container.by_claim, true)) continue;
    const std::string& count = container.limits.at(names::kGpu);
    const bool was_added = std::erase_if(mutation.add_limits, [&](const PodMutation::Limit& it) {
                             return it.container == i && it.name == names::kGpu;
                           }) > 0;
    if (!was_added) mutation.drop_limits.push_back({i, names::kGpu, count});
    mutation.add_limits.push_back({i, names::kGpuByClaim, count});
  }
}

void AnnotateClaimRequests(ClusterPod& pod, PodMutation& mutation) {
  ClaimRequests claims{.constraints = pod.constraints};
  for (const Container& container : pod.containers) {
    if (container.request) claims.requests.push_back(*container.request);
  }
  if (!claims.requests.empty()) {
    pod.annotations[names::kClaimRequests] = mutation.add_annotations[names::kClaimRequests] =
        EncodeClaimRequests(claims);
  } else if (pod.annotations.erase(names::kClaimRequests) > 0) {
    mutation.drop_annotations.emplace_back(names::kClaimRequests);
  }
}

void MarkForExtender(const ClusterPod& pod, PodMutation& mutation) {
  const Container* const first = FindBy(pod.containers, &Container::role, Role::kApp);
  if (first != nullptr && !first->limits.contains(names::kHasClaims))
    mutation.add_limits.push_back(
        {static_cast<size_t>(first - pod.containers.data()), names::kHasClaims, "1"});
}

}  // namespace

StatusOr<OwnClaims> ReadOwnClaims(ClusterPod& pod, const Settings& settings,
                                  const ClaimLookup& lookup) {
  SetClaimRequests(pod, {});  // a copied pod has its original's
  if (settings.delivery != Delivery::kDra || !lookup) return OwnClaims();
  StatusOr<ResolvedClaims> resolved = ResolveClaims(pod, lookup);
  if (resolved.status().code() == StatusCode::kNotFound) return OwnClaims{.are_missing = true};
  RETURN_IF_ERROR(resolved.status());
  SetClaimRequests(pod, std::move(resolved->ours));
  return OwnClaims{resolved->has_foreign};
}

Status DeliverByClaims(const Cache& cache, const OwnClaims& claims, ClusterPod& pod,
                       PodMutation& mutation) {
  const Settings& settings = cache.settings();
  AnnotateClaimRequests(pod, mutation);
  const bool may_be_ours =
      claims.are_missing && pod.node.empty() && AcceptsScheduler(pod, settings);
  if (IsByClaim(pod) || may_be_ours ||
      (settings.delivery == Delivery::kDra && !KueueCountsItsLimits(cache, pod))) {
    RETURN_IF_ERROR(CheckDevicesQuota(cache, pod));
    RenameGpuLimits(pod, mutation);
  }
  if (may_be_ours || pod.annotations.contains(names::kClaimRequests))
    MarkForExtender(pod, mutation);
  if (may_be_ours || (claims.has_foreign && settings.IsOwnScheduler(pod.scheduler))) {
    pod.scheduler = settings.ClaimsSchedulerName();
    mutation.set_scheduler = true;
  }
  mutation.add_claims_gate =
      !pod.awaits_claims &&
      (may_be_ours || (IsByClaim(pod) && settings.AllocatesClaims(pod.scheduler)));
  return OkStatus();
}

}  // namespace amvgpu
