#include "coordinator/reconcilers/status_reconciler.h"

#include <algorithm>

#include "coordinator/core/pacing.h"
#include "coordinator/reconcilers/statuses.h"
#include "kube/paths.h"

namespace amvgpu {

Status StatusReconciler::Reconcile(kube::Client& client, SharedScheduler& scheduler) {
  constexpr size_t kMaxAtOnce = 25;
  if (Clock::now() < due_) return OkStatus();
  std::vector<StatusUpdate> updates;
  Clock::duration work{};
  if (auto locked = scheduler.Lock(); locked->leading()) {
    locked->SyncedCache();
    const Deadline started = Clock::now();
    updates = locked.Read([](const Scheduler& it) { return StatusUpdates(it.cache()); });
    work = Clock::now() - started;
  }
  Status status;
  for (size_t i = 0; i < std::min(updates.size(), kMaxAtOnce); ++i) {
    const StatusUpdate& update = updates[next_++ % updates.size()];
    json::array patch;
    patch.push_back({{"op", "test"}, {"path", "/metadata/uid"}, {"value", update.uid}});
    patch.push_back({{"op", "add"}, {"path", "/status"}, {"value", update.status}});
    const Status written =
        client.JsonPatch(kube::ObjectPath(update.key) + "/status", patch, kube::Soon());
    if (written.code() != StatusCode::kNotFound)
      status.Update(WithContext(written, fmt::format("cannot write the status of {} {}",
                                                     update.key.kind, update.key.name)));
  }
  // Each look counts all workloads, so a large cluster is looked at less often.
  constexpr Duration kShortestRest{400};
  constexpr Duration kLongestRest{10'000};
  due_ = After(updates.size() > kMaxAtOnce ? kShortestRest
                                           : RestAfter(work, kShortestRest, kLongestRest));
  return status;
}

}  // namespace amvgpu
