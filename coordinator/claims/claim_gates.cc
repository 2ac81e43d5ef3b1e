#include "coordinator/claims/claim_gates.h"

#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "base/collections.h"
#include "coordinator/claims/claim_writer.h"

namespace amvgpu {

ClaimGates::ClaimGates(kube::Client& client, kube::Events& events, const ClaimStore& store,
                       const Settings& settings, std::function<bool()> may_write)
    : client_(client),
      events_(events),
      store_(store),
      settings_(settings),
      may_write_(std::move(may_write)),
      on_change_(store.changed().Subscribe([this] { worker_.Wake(); })) {
  worker_.Start([this](const std::stop_token& stop) {
    if (may_write_()) Step(stop);
    return std::chrono::seconds(1);
  });
}

void ClaimGates::Step(const std::stop_token& stop) {
  // A pod without the gate is from before the delivery changed back to the device plugin.
  const auto needs_placeholders = [&](const ClusterPod& pod) {
    return pod.awaits_claims ||
           (pod.scheduler == settings_.scheduler_name && settings_.AllocatesClaims(pod.scheduler));
  };
  std::map<std::string, Attempt> before = std::exchange(attempts_, {});
  for (ClusterPod& pod : store_.PodsWhere(needs_placeholders)) {
    Attempt& attempt = attempts_[pod.uid] = before[pod.uid];
    if (stop.stop_requested() || !may_write_() ||
        (attempt.version == pod.version && Clock::now() < attempt.again_at))
      continue;
    const Status status = Release(pod);
    attempt = {pod.version, status.ok() ? Deadline::max() : After(std::chrono::seconds(5))};
    if (status.code() == StatusCode::kNotFound) {
      events_.WarnPod(pod.name, pod.uid, reasons::kClaimMissing, Message(status));
    } else if (status.code() == StatusCode::kInvalidArgument) {
      events_.WarnPod(pod.name, pod.uid, reasons::kClaimUnsupported, Message(status));
    } else if (!status.ok()) {
      events_.WarnPod(pod.name, pod.uid, reasons::kClaimNotAllocated, Message(status));
    }
  }
}

Status ClaimGates::Release(ClusterPod& pod) {
  const Deadline deadline = kube::Soon();
  StringMap annotations;
  if (!pod.annotations.contains(names::kClaimRequests)) {
    ASSIGN_OR_RETURN(ResolvedClaims resolved,
                     ResolveClaims(pod, store_.LookupIn(pod.name.ns, deadline)));
    if (!resolved.ours.requests.empty())
      annotations[names::kClaimRequests] = EncodeClaimRequests(resolved.ours);
    SetClaimRequests(pod, std::move(resolved.ours));
    RETURN_IF_ERROR(ReadGpuRequests(pod, settings_.placement).status());
  }
  const std::vector<ClaimAllocation> claims = PlaceholdersForClaims(pod);
  // The pod's status will name it, which brings us here again.
  if (FindBy(claims, &ClaimAllocation::claim, "") != nullptr) return OkStatus();
  RETURN_IF_ERROR(AllocateClaims(client_, store_, pod, claims,
                                 {.takes_any_allocation = !SharedClaimsOf(pod).empty()}, deadline));
  if (!pod.awaits_claims) return OkStatus();
  json::value patch = kube::MetadataPatch(annotations, pod.uid);
  const json::object gate = {{"$patch", "delete"}, {"name", names::kClaimsGate}};
  patch.as_object()["spec"].emplace_object()["schedulingGates"] = json::array(1, gate);
  return client_.StrategicPatch(kube::PodPath(pod.name), patch, deadline).status();
}

}  // namespace amvgpu
