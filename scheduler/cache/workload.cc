#include "scheduler/cache/workload.h"

#include <algorithm>

#include "scheduler/cache/pod_info.h"
#include "scheduler/quota/queue.h"

namespace amvgpu {

std::string NameOf(const Workload& workload) {
  const ObjectKey& gang = workload.assignment().gang;
  return gang.kind.empty() ? workload.pods.front()->name.Text()
                           : fmt::format("{} {}/{}", gang.kind, gang.ns, gang.name);
}

std::string NameShownTo(const Workload& reader, const Workload& workload,
                        const Settings& settings) {
  const std::string& ns = workload.pods.front()->name.ns;
  return settings.is_plan || ns == reader.pods.front()->name.ns ? NameOf(workload)
                                                                : "a workload of namespace " + ns;
}

Time NewestCreationIn(const std::vector<const PodInfo*>& pods) {
  Time newest = 0;
  for (const PodInfo* pod : pods) newest = std::max(newest, pod->created.time);
  return newest;
}

ObjectKey IdentityOf(const Workload& workload) {
  return IdentityOf(*workload.pods.front(), workload.assignment().gang);
}

ObjectKey IdentityOf(const PodInfo& pod, const ObjectKey& gang) {
  const OwnerName& owner = pod.owner->owner;
  if (!gang.kind.empty()) return gang;
  return owner.kind.empty() ? ObjectKey{"Pod", pod.name.ns, pod.name.name}
                            : ObjectKey{owner.kind, pod.name.ns, owner.name};
}

bool IsLeaving(const Workload& workload, Time now) {
  return std::all_of(workload.pods.begin(), workload.pods.end(), [now](const PodInfo* pod) {
    return pod->state == PodState::kPending || IsLeaving(*pod, now);
  });
}

bool IsWithinMinRun(const Workload& workload, Time now) {
  const Time min_run = workload.queue == nullptr ? 0 : workload.queue->spec.min_run_seconds * 1000;
  return min_run > 0 && now < workload.admitted.time + min_run;
}

bool CanLeave(const Workload& workload, Time now) {
  return std::none_of(workload.pods.begin(), workload.pods.end(), [now](const PodInfo* pod) {
    return pod->belongs_to_node || (pod->is_deleted() && !IsLeaving(*pod, now));
  });
}

}  // namespace amvgpu
