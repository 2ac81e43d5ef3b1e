#include "daemon/enforcement/grace_enforcer.h"

#include "api/names.h"
#include "base/collections.h"
#include "hardware/gpu_processes.h"

namespace amvgpu {

bool IsGraceOver(const Pod& pod) {
  return pod.deleting && !pod.uid.empty() && ValueOf(pod.annotations, names::kGraceOver) == pod.uid;
}

GraceEnforcer::GraceEnforcer(HardwareSources sources, const NodeWatcher& watcher,
                             kube::Events& events)
    : sources_(std::move(sources)),
      watcher_(watcher),
      events_(events),
      on_stopping_pods_(watcher.stopping_pods_changed().Subscribe([this] { worker_.Wake(); })) {
  worker_.Start([this](const std::stop_token& /*stop*/) { return KillOverduePods(); });
}

Duration GraceEnforcer::KillOverduePods() {
  std::vector<Pod> overdue = watcher_.stopping_pods();
  std::erase_if(overdue, [](const Pod& pod) { return !IsGraceOver(pod); });
  if (overdue.empty()) return std::chrono::hours(1);

  Status outcome;
  for (const GpuProcess& process : ListPodProcesses(sources_)) {
    const Pod* const pod = FindBy(overdue, &Pod::uid, process.owner.pod_uid);
    if (pod == nullptr) continue;
    const Status killed = Kill(sources_, process);
    if (killed.ok()) {
      events_.WarnPod(pod->name, pod->uid, "GracePeriodEnded",
                      "amvgpu killed this pod's processes: the pod was pre-empted, and did not "
                      "stop within coordinator.longestGraceSeconds");
    } else if (ReadGpuProcess(sources_, process.pid)) {  // most end with their container's first
      outcome.Update(WithContext(killed, "cannot end pre-empted pod " + pod->name.Text()));
    }
  }
  problem_.Report(Message(outcome));
  // A process may have forked since it was listed, so this repeats until the pod is gone.
  return std::chrono::seconds(1);
}

}  // namespace amvgpu
