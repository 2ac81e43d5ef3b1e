#pragma once

#include <atomic>

#include "daemon/allocation/checkpoint.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/enforcement/slice_watch.h"
#include "daemon/inventory/node_watcher.h"
#include "daemon/reporting/reports.h"

namespace amvgpu {

// Annotates pods with the outcome of their admission and what holds their limits, and releases
// HAMi's lock. It works apart from Allocate, which therefore writes nothing to the API server.
class PodReporter {
 public:
  PodReporter(Mode mode, CheckpointReader read_checkpoint, const InventoryMonitor& inventory,
              kube::Client& client, const NodeWatcher& watcher, GrantStore& store,
              const SliceWatch& slices);

 private:
  // The pods and grants of the last pass, if it succeeded.
  struct Reported {
    SharedPods pods;
    Grants grants;

    bool Covers(const Pod& pod, const Grant* grant) const;
  };

  Status Report(const std::stop_token& stop);
  Status Annotate(const Pod& pod, const Grant* grant);
  StatusOr<PodReport> ReportForeign(const Pod& pod) const;
  Status ReleaseLockIfDue(const std::vector<Pod>& pods, const Grants& grants);

  const Mode mode_;
  const CheckpointReader read_checkpoint_;
  const InventoryMonitor& inventory_;
  kube::Client& client_;
  const NodeWatcher& watcher_;
  GrantStore& store_;
  const SliceWatch& slices_;
  // Pods whose watch has not shown our write yet: their annotations before it, by UID.
  std::map<std::string, StringMap> written_;
  // The next pass skips the pods that this covers, unless something that concerns all has changed.
  std::optional<Reported> reported_;
  std::atomic<bool> are_all_due_ = false;
  log::Problem problem_;
  Worker worker_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
