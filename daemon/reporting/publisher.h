#pragma once

#include "daemon/dra/driver.h"
#include "daemon/enforcement/dmem_keeper.h"
#include "daemon/inventory/monitor.h"
#include "daemon/inventory/node_watcher.h"
#include "daemon/reporting/reports.h"
#include "partition/partitioner.h"

namespace amvgpu {

// Keeps the Node's registration, status and labels right. It writes only when one differs.
class Publisher {
 public:
  struct Options {
    Mode mode;
    HardwareSources hardware;
    std::string own_namespace;
    bool node_labels;
  };

  // `dmem` is null in exclusive mode, and `driver` in all but coordinator mode.
  Publisher(Options options, kube::Client& client, const NodeWatcher& watcher,
            const InventoryMonitor& inventory, const Partitioner& partitioner,
            const DmemKeeper* dmem, const DraDriver* driver);

 private:
  NodeReport Describe(const Status& claim_support) const;
  Duration Publish();

  const Options options_;
  kube::Client& client_;
  const NodeWatcher& watcher_;
  const InventoryMonitor& inventory_;
  const Partitioner& partitioner_;
  const DmemKeeper* const dmem_;
  const DraDriver* const driver_;
  Deadline next_write_;
  log::Problem problem_;
  Worker worker_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
