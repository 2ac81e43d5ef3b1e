#include "coordinator/reconcilers/status_reconciler.h"

#include "coordinator/reconcilers/statuses.h"
#include "kube/paths.h"

namespace amvgpu {

Status StatusReconciler::Reconcile(kube::Client& client, SharedScheduler& scheduler) {
  constexpr size_t kMaxAtOnce = 25;
  if (Clock::now() < due_) return OkStatus();
  std::vector<StatusUpdate> updates;
  if (const auto locked = scheduler.Lock(); locked->leading())
    updates = StatusUpdates(locked->SyncedCache());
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
  due_ = After(Duration(400));
  return status;
}

}  // namespace amvgpu
