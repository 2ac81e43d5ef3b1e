#include "scheduler/apply/membership.h"

#include "scheduler/apply/reservations.h"
#include "scheduler/cache/assignment.h"

namespace amvgpu {
namespace {

void RebuildQuotaTree(SchedulerState& state, std::vector<QueueSpec> project_specs) {
  state.queue.Clear();
  state.cache.BuildQuotaTree(std::move(project_specs));
  for (const auto& [uid, pod] : state.cache.pods()) {
    JoinWorkload(state, *pod);
    Requeue(state, *pod->workload);
  }
  state.queue.NoteFreeRoom();
}

}  // namespace

void JoinWorkload(SchedulerState& state, const PodInfo& pod) {
  Cache& cache = state.cache;
  QueueAssignment assignment = AssignQueue(cache, pod);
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
  cache.Assign(pod, std::move(assignment));
  Requeue(state, workload);
}

void LeaveWorkload(SchedulerState& state, const PodInfo& pod) {
  const Workload* const workload = pod.workload;
  if (workload == nullptr) return;
  const bool is_last = workload->pods.size() == 1;
  state.queue.Remove(*workload);
  state.cache.Leave(pod);
  if (!is_last) Requeue(state, *workload);
}

void SyncQuotas(SchedulerState& state) {
  Cache& cache = state.cache;
  const std::set<std::string> namespaces =
      std::exchange(cache.EditCatalog().changed_namespaces, {});
  if (auto project_specs = cache.ReviewQuotas())
    return RebuildQuotaTree(state, *std::move(project_specs));
  if (namespaces.empty() || !cache.catalog().HasQuotas()) return;
  for (const auto& [uid, pod] : cache.pods()) {
    if (!namespaces.contains(pod->name.ns)) continue;
    JoinWorkload(state, *pod);
    // Its owner may have been resumed.
    const Workload& workload = *pod->workload;
    if (!workload.assignment().gang.kind.empty() && workload.pods.front() == pod.get())
      Requeue(state, workload);
  }
}

}  // namespace amvgpu
