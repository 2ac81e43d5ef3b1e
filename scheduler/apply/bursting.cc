#include "scheduler/apply/bursting.h"

#include "api/names.h"
#include "api/reasons.h"
#include "scheduler/apply/evictions.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/decide/burst_limits.h"

namespace amvgpu {
namespace {

void EvictOverdueBurster(SchedulerState& state, const PodInfo& pod) {
  if (pod.is_deleted()) CapGracePeriod(state, pod);
  if (pod.leaves_by != 0) return;
  EvictNow(state, *pod.workload,
           {reasons::kEvictedForBurst,
            fmt::format("Pod {} held GPU memory beyond its booking, and did not free it when it "
                        "was needed",
                        pod.name.name)});
}

}  // namespace

void ObserveBurst(SchedulerState& state, const PodInfo& pod, const ClusterPod& object) {
  PodRecord& record = state.cache.Edit(pod);
  const MiB limit = ReadBurstLimit(object).value_or(MiB{-1});
  record.burst_limit = static_cast<std::int32_t>(limit.count);
  record.burst_is_overdue = object.annotations.contains(names::kBurstOverdue);
  if (record.burst_limit >= 0 || record.burst_is_overdue) state.marked_bursters.insert(pod.uid);
}

void ReviewBursts(SchedulerState& state) {
  const std::map<const PodInfo*, MiB> limits = DecideBurstLimits(state.cache);
  for (const auto& [pod, limit] : limits) {
    if (pod->state == PodState::kBound && pod->burst_limit != limit.count && !pod->is_deleted())
      SetAnnotation(state, *pod, names::kBurstLimit, std::to_string(limit.count));
  }
  std::erase_if(state.marked_bursters, [&](const std::string& uid) {
    const PodInfo* const pod = state.cache.FindPod(uid);
    if (pod == nullptr) return true;
    if (pod->burst_limit >= 0 && !limits.contains(pod))
      SetAnnotation(state, *pod, names::kBurstLimit, "");
    if (pod->burst_is_overdue) EvictOverdueBurster(state, *pod);
    return pod->burst_limit < 0 && !pod->burst_is_overdue;
  });
}

}  // namespace amvgpu
