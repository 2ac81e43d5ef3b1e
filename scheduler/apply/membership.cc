#include "scheduler/apply/membership.h"

#include "api/names.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/cache/assignment.h"

namespace amvgpu {
namespace {

void RebuildQuotaTree(SchedulerState& state, CompiledProjects project_specs) {
  state.queue.Clear();
  state.cache.BuildQuotaTree(std::move(project_specs));
  for (const auto& [uid, pod] : state.cache.pods()) {
    JoinWorkload(state, *pod);
    Requeue(state, *pod->workload);
  }
  state.queue.NoteFreeRoom();
}

// The plugin reads no owners, so a running pod's annotation must follow a change to its owner's.
void PassOnCeiling(SchedulerState& state, const PodInfo& pod, MiB ceiling) {
  if (state.leading && pod.state == PodState::kBound && ceiling != pod.elasticity.max_memory &&
      ceiling > MiB{} && ceiling != pod.owner->options.elasticity.max_memory)
    SetAnnotation(state, pod, names::kMaxMemory, std::to_string(ceiling.count));
}

}  // namespace

void JoinWorkload(SchedulerState& state, const PodInfo& pod) {
  Cache& cache = state.cache;
  QueueAssignment assignment = AssignQueue(cache, pod);
  // While the quota tree is out of date, a warning may be false. Each pod comes here again after it
  // is rebuilt.
  if (state.leading && !cache.catalog().queues_changed && !assignment.warning.reason.empty() &&
      !std::exchange(cache.Edit(pod).scheduling->was_warned, true)) {
    state.writes.to_warn.emplace(pod.uid, assignment.warning);
  }
  assignment.warning = {};
  const bool becomes_movable = assignment.elasticity.movable > pod.elasticity.movable;
  if (becomes_movable && pod.state == PodState::kBound) state.queue.NoteFreeRoom();
  PassOnCeiling(state, pod, assignment.elasticity.max_memory);
  cache.SetElasticity(pod, std::exchange(assignment.elasticity, {}));
  const bool joins = pod.workload == nullptr || pod.workload->assignment().gang != assignment.gang;
  if (joins) {
    const EventTime admitted = pod.workload == nullptr
                                   ? EventTime{pod.started, pod.created.sequence}
                                   : pod.workload->admitted;
    LeaveWorkload(state, pod);
    const Workload& joined = cache.Join(pod, assignment.gang);
    if (pod.running) ++cache.Edit(joined).pods_started;
    if (pod.node != nullptr || joined.pods.size() == 1) cache.SetAdmitted(joined, admitted);
  }
  const Workload& workload = *pod.workload;
  if (!joins && assignment == workload.assignment()) return;
  // Those that have room decide, so that a later pod cannot move a running gang to another queue.
  if (pod.node == nullptr && workload.started && workload.queue != nullptr)
    assignment.queue = workload.queue;
  state.queue.Remove(workload);
  if (cache.ReleaseBackfill(workload)) state.queue.NoteFreeRoom();
  cache.Assign(pod, std::move(assignment));
  Requeue(state, workload);
}

void LeaveWorkload(SchedulerState& state, const PodInfo& pod) {
  const Workload* const workload = pod.workload;
  if (workload == nullptr) return;
  const bool is_last = workload->pods.size() == 1;
  state.queue.Remove(*workload);
  if (state.cache.ReleaseBackfill(*workload)) state.queue.NoteFreeRoom();
  state.cache.Leave(pod);
  if (!is_last) Requeue(state, *workload);
}

void SyncQuotas(SchedulerState& state) {
  Cache& cache = state.cache;
  const std::set<std::string> namespaces =
      std::exchange(cache.EditCatalog().changed_namespaces, {});
  if (auto project_specs = cache.ReviewQuotas())
    return RebuildQuotaTree(state, *std::move(project_specs));
  if (std::exchange(cache.EditCatalog().volumes_changed, false)) state.queue.NoteFreeRoom();
  for (const std::string& ns : namespaces) {
    for (const PodInfo* pod : cache.NamespaceOf(ns).pods) {
      JoinWorkload(state, *pod);
      // Its owner may have been resumed.
      const Workload& workload = *pod->workload;
      if (workload.is_gang() && workload.pods.front() == pod) Requeue(state, workload);
    }
  }
}

}  // namespace amvgpu
