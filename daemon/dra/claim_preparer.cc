#include "daemon/dra/claim_preparer.h"

#include <algorithm>
#include <map>
#include <thread>

#include "api/reasons.h"
#include "base/collections.h"
#include "daemon/allocation/claims.h"
#include "daemon/allocation/recover.h"
#include "daemon/deviceplugin/records.h"
#include "daemon/dra/cdi_specs.h"
#include "daemon/enforcement/cdi_hook.h"
#include "hardware/cgroups.h"

namespace amvgpu {
namespace {

// kubelet allows NodePrepareResources 45 s.
constexpr auto kWaitForRoomFor = std::chrono::seconds(15);
constexpr auto kLastTryWithin = std::chrono::seconds(5);
constexpr Duration kTryAgainEvery{200};

// The lower sequence number goes first.
std::vector<Grant> GrantsByClaim(const Grants& grants) {
  std::vector<Grant> by_claim;
  for (const auto& [uid, grant] : grants) {
    if (!grant.claim_id.empty()) by_claim.push_back(grant);
  }
  std::ranges::sort(by_claim, {}, &Grant::sequence);
  return by_claim;
}

}  // namespace

std::vector<StatusOr<ClaimPreparer::Prepared>> ClaimPreparer::Prepare(
    const std::vector<ClaimName>& claims, const std::stop_token& stop) {
  const Deadline last_try = After(kWaitForRoomFor);
  KnownPods pods{parts_.watcher.pods_or_none()};
  std::map<std::string, StatusOr<Grant>> grants;  // by pod UID
  const auto prepare = [&](const ClaimName& claim) -> StatusOr<Prepared> {
    ASSIGN_OR_RETURN(const Pod pod, FindPod(claim, pods, last_try));
    if (!grants.contains(pod.uid))
      grants.emplace(pod.uid, PreparePod(pod, pods.all, last_try, stop));
    const StatusOr<Grant>& grant = grants.at(pod.uid);
    RETURN_IF_ERROR(grant.status());
    ASSIGN_OR_RETURN(PreparedDevices devices,
                     DevicesOfClaim(claim, pod, *grant, *parts_.inventory.inventory()));
    return Prepared{pod.uid, std::move(devices)};
  };
  std::vector<StatusOr<Prepared>> results;
  results.reserve(claims.size());
  for (const ClaimName& claim : claims) {
    const Status& status = results.emplace_back(prepare(claim)).status();
    if (!status.ok())
      log::Warning("not preparing claim {}/{}: {}", claim.ns, claim.name, Message(status));
  }
  return results;
}

StatusOr<Pod> ClaimPreparer::FindPod(const ClaimName& claim, KnownPods& pods,
                                     Deadline deadline) const {
  const Pod* pod = FindClaimUser(claim, *pods.all);
  if (!pods.are_fresh && (pod == nullptr || !pod->annotations.contains(names::kAllocated) ||
                          !IsMadeFor(claim, *pod) || LagsBehindGrants(*pods.all, deadline))) {
    ASSIGN_OR_RETURN(pods.all, parts_.watcher.ReadPodsNow(deadline));
    pods.are_fresh = true;
    pod = FindClaimUser(claim, *pods.all);
  }
  if (pod != nullptr) return *pod;
  return WithReason(
      Invalid("amvgpu's scheduler did not place a pod with claim {} on this node, so no GPU is "
              "booked for it. Create the pod again with delivery=dra, in a namespace that amvgpu's "
              "webhook sees, and leave spec.nodeName unset",
              claim.name),
      reasons::kNotBooked);
}

// A grant without a pod counts as leaving, so its CUs could be picked again.
bool ClaimPreparer::LagsBehindGrants(const std::vector<Pod>& pods, Deadline deadline) const {
  const Grants grants = parts_.store.Snapshot(deadline).value_or(Grants());
  return std::ranges::any_of(
      grants, [&](const auto& entry) { return FindBy(pods, &Pod::uid, entry.first) == nullptr; });
}

StatusOr<Grant> ClaimPreparer::PreparePod(const Pod& pod, SharedPods pods, Deadline last_try,
                                          const std::stop_token& stop) {
  const Deadline deadline = last_try + kLastTryWithin;
  StatusOr<Grant> grant = TryToPrepare(pod, *pods, deadline);
  while (grant.status().code() == StatusCode::kResourceExhausted && Clock::now() < last_try &&
         !stop.stop_requested()) {
    std::this_thread::sleep_for(kTryAgainEvery);
    pods = parts_.watcher.pods().value_or(pods);
    grant = TryToPrepare(pod, *pods, deadline);
  }
  if (grant.status().code() == StatusCode::kInvalidArgument)
    parts_.events.WarnPod(pod.name, pod.uid, reasons::kAllocationRefused, Message(grant.status()));
  RETURN_IF_ERROR(grant.status());
  parts_.dmem.Cap(*grant);
  RETURN_IF_ERROR(parts_.preparer.Sync(*grant));
  return grant;
}

StatusOr<Grant> ClaimPreparer::TryToPrepare(const Pod& pod, const std::vector<Pod>& pods,
                                            Deadline deadline) {
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, ReadCheckpoint(folders_.kubelet));
  ASSIGN_OR_RETURN(GrantStore::Access access, parts_.store.Lock(deadline));
  const std::shared_ptr<const Inventory> inventory = parts_.inventory.inventory_to_start();
  const NodeFacts facts{*inventory, pods, checkpoint};
  ASSIGN_OR_RETURN(Grant grant, parts_.preparer.GrantPod(pod, facts, access));
  ASSIGN_OR_RETURN(
      std::vector<Setup> setups,
      parts_.preparer.ActivatePod(grant, facts, LedgersFor(grant, access.grants()), access));
  InstallCdiHook(parts_.store.claim_files()).IgnoreError();  // the pod's cap still holds
  RETURN_IF_ERROR(WriteSpec(grant, std::move(setups), *inventory).status());
  grant.started = true;
  return grant;
}

// kubelet prepares a pod again after a reboot, when nothing runs. But a pod that shares the claims
// may run, if only kubelet has restarted.
Preparer::Ledgers ClaimPreparer::LedgersFor(const Grant& grant, const Grants& grants) const {
  if (!grant.started) return Preparer::Ledgers::kKeep;  // it has none, or a running pod's
  const PodCgroups cgroups = FindPodCgroups(folders_.cgroups);
  const bool may_run = cgroups.empty() || std::ranges::any_of(grants, [&](const auto& entry) {
                         const std::string* const cgroup = Find(cgroups, entry.first);
                         return entry.second.claim_id == grant.claim_id && cgroup != nullptr &&
                                HasProcesses(*cgroup);
                       });
  return may_run ? Preparer::Ledgers::kKeep : Preparer::Ledgers::kRenew;
}

StatusOr<bool> ClaimPreparer::WriteSpec(const Grant& grant, std::vector<Setup> setups,
                                        const Inventory& inventory) const {
  std::vector<CdiDevice> devices;
  devices.reserve(setups.size());
  for (size_t i = 0; i < setups.size(); ++i) {
    devices.push_back({std::move(setups[i]), CdiHooksFor(grant.containers[i], inventory,
                                                         parts_.dmem, parts_.store.claim_files())});
  }
  return WriteClaimSpec(folders_.claim_cdi_specs, grant.claim_id,
                        EncodeClaimSpec(grant.claim_id, devices));
}

ClaimPreparer::Restored ClaimPreparer::Restore() {
  const StatusOr<Checkpoint> read = ReadCheckpoint(folders_.kubelet);
  StatusOr<GrantStore::Access> access = parts_.store.Lock(kube::Soon());
  if (!access.ok()) return {.problem = access.status()};
  // Under the lock, so that no spec is written from older facts than the one that it replaces.
  const std::shared_ptr<const Inventory> inventory = parts_.inventory.inventory_to_start();
  const SharedPods watched = parts_.watcher.pods_or_none();
  const std::vector<Pod>& pods = *watched;
  const Checkpoint checkpoint = read.value_or(Checkpoint());
  RecoverGrants(pods, checkpoint, *inventory, parts_.store.layout(), *access);

  const std::vector<Grant> grants = GrantsByClaim(access->grants());
  Restored restored;
  std::set<std::string> with_spec;
  for (const Grant& grant : grants) {
    const Pod* const pod = FindBy(pods, &Pod::uid, grant.pod_uid);
    if (!grant.started && (pod == nullptr || pod->finished() || !read.ok())) continue;
    StatusOr<std::vector<Setup>> setups = parts_.preparer.ActivatePod(
        grant, {*inventory, pods, checkpoint}, Preparer::Ledgers::kKeep, *access);
    const StatusOr<bool> is_new =
        setups.ok() ? WriteSpec(grant, *std::move(setups), *inventory) : setups.status();
    if (is_new.ok()) {
      with_spec.insert(grant.claim_id);
      restored.ready.emplace(grant.pod_uid, grant);
      if (*is_new) restored.claim_ids.insert(grant.claim_id);
    } else if (grant.started) {
      restored.problem.Update(WithContext(
          is_new.status(), fmt::format("the containers of {} cannot restart", grant.pod.Text())));
    }
  }
  restored.problem.Update(RemoveClaimSpecsExcept(folders_.claim_cdi_specs, with_spec));
  return restored;
}

}  // namespace amvgpu
