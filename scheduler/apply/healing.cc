#include "scheduler/apply/healing.h"

#include "api/reasons.h"
#include "api/requests.h"
#include "scheduler/apply/evictions.h"
#include "scheduler/decide/healing.h"

namespace amvgpu {
namespace {

// Long enough for its controller to see the failure, and for a person to read it.
constexpr Time kRejectedPodsStay = 60'000;

void TellOfFault(SchedulerState& state, const PodInfo& pod, const Fault& fault) {
  if (std::exchange(state.cache.Edit(pod).told_of_fault, fault.since) == fault.since) return;
  const std::string outlook =
      pod.is_replaceable
          ? fmt::format("It will be evicted at {}, unless the fault passes",
                        FormatTime(fault.evict_at()))
          : "No controller would replace it, so it is not evicted. Delete it, and create it again";
  state.writes.to_warn[pod.uid] = {
      reasons::kStuck,
      fmt::format("The pod cannot start, because {}. {}", fault.description, outlook)};
}

void HealPod(SchedulerState& state, const PodInfo& pod, const Healing& healing) {
  if (healing.action == Healing::Action::kTell) return TellOfFault(state, pod, healing.fault);
  const bool takes_gang =
      healing.action == Healing::Action::kEvictWorkload && pod.workload->is_gang();
  const Condition why{
      reasons::kEvictedForFault,
      fmt::format("Pod {} cannot start, because {}. {}", pod.name.name, healing.fault.description,
                  takes_gang ? NameOf(*pod.workload) + " is restarted as a whole"
                             : "It is evicted, so that its controller replaces it")};
  // A stuck pod is not ready, so its disruption budget would often refuse for ever.
  if (healing.action == Healing::Action::kEvictWorkload) return EvictNow(state, *pod.workload, why);
  EvictOnePod(state, pod, why);
}

void DeleteRejectedPods(SchedulerState& state) {
  constexpr size_t kMostAtOnce = 5;
  const Time now = state.cache.now();
  for (auto& [uid, pod] : state.rejected) {
    if (state.writes.to_delete.size() >= kMostAtOnce) return;
    if (now < pod.delete_at) continue;
    state.writes.to_delete[uid] = pod.name;
    pod.delete_at = now + kRejectedPodsStay;  // in case this deletion fails
  }
}

}  // namespace

void NoteIfRejected(SchedulerState& state, const ClusterPod& pod) {
  if (WasRejectedByKubelet(pod) && WantsDevices(pod) && IsReplaceable(pod) && !pod.deleting) {
    state.rejected.try_emplace(pod.uid,
                               RejectedPod{pod.name, state.cache.now() + kRejectedPodsStay});
  } else {
    state.rejected.erase(pod.uid);
  }
}

void Heal(SchedulerState& state) {
  // A plan has no kubelet that would report a pod's recovery.
  if (state.cache.settings().is_plan) return;
  for (const PodInfo* pod : std::vector(state.cache.pods_to_review())) {
    if (const std::optional<Healing> healing = DecideHealing(state.cache, *pod))
      HealPod(state, *pod, *healing);
  }
  DeleteRejectedPods(state);
}

}  // namespace amvgpu
