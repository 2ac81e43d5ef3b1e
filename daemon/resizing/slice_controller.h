#pragma once

#include "base/worker.h"
#include "daemon/allocation/preparer.h"
#include "daemon/enforcement/dmem_keeper.h"
#include "daemon/resizing/readings.h"
#include "hardware/vram_meter.h"

namespace amvgpu {

// Carries out resizes and bursts. Each round reads the containers, takes one step, stores the
// grants, and then brings the caps and the limits files up to date. All that matters is in the
// grants, so a new plugin goes on where the old one has stopped. It does nothing on a node whose
// pods use neither.
class SliceController {
 public:
  struct Parts {
    const InventoryMonitor& inventory;
    const NodeWatcher& watcher;
    GrantStore& store;
    const Preparer& preparer;
    DmemKeeper& dmem;
    kube::Events& events;
  };

  SliceController(HardwareSources hardware, CheckpointReader read_checkpoint, const Parts& parts);

 private:
  // What one round works with.
  struct Round {
    std::shared_ptr<const Inventory> inventory;
    std::vector<Pod> pods;
    Grants grants;  // only those that may change
    PodCgroups cgroups;
    NodeReading reading;
    std::set<std::string> changed;  // UIDs
    StringMap in_the_way;           // see StepBursts
  };

  // Of the pod's open resize.
  struct Attempt {
    std::int64_t revision = 0;
    Deadline since;  // its last step
  };

  StatusOr<Duration> RunRound();
  Status RefusePodsWithoutGrant(const Round& round);
  void Read(Round& round);
  Status Step(Round& round);
  Status Enforce(const Round& round);
  Status ReportResize(const Round& round, const Pod& pod, const Grant& grant);
  Status ReportBurst(const Round& round, const Pod& pod);

  const HardwareSources hardware_;
  const CheckpointReader read_checkpoint_;
  const Parts parts_;
  VramMeter meter_;
  bool may_have_work_ = true;                         // also if no pod's annotation says so
  std::map<std::string, Attempt> attempts_;           // by UID
  std::map<std::string, Deadline> in_the_way_since_;  // by UID
  log::Problem problem_;
  Worker worker_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
