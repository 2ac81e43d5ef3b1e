#include "coordinator/reconcilers/owner_reconciler.h"

#include "coordinator/reconcilers/suspension.h"
#include "scheduler/cache/gangs.h"

namespace amvgpu {

Status ReconcileOwners(kube::Client& client, SharedScheduler& scheduler) {
  const std::vector<ObjectKey> owners = OwnersToResume(scheduler.Lock()->SyncedCache());
  Status status;
  for (const ObjectKey& owner : owners) {
    const Status resumed = Resume(client, owner);
    if (resumed.code() != StatusCode::kAborted)
      status.Update(WithContext(
          resumed, fmt::format("cannot resume {} {}/{}", owner.kind, owner.ns, owner.name)));
  }
  return status;
}

}  // namespace amvgpu
