#pragma once

#include <map>
#include <optional>
#include <vector>

#include "api/node_status.h"
#include "base/files.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/worker.h"
#include "partition/drain.h"

namespace amvgpu {

struct PartitionReport {
  std::vector<PhysicalCard> boards;
  std::map<std::string, Progress> progress;  // by PCI address
  std::string problem;

  bool operator==(const PartitionReport&) const = default;
};

// Brings each card to its declared mode while the others keep working. Each pass starts from what
// the driver says, so nothing needs undoing after a crash. Thread-safe.
class Partitioner {
 public:
  // Returns once the cards that must change are withheld.
  explicit Partitioner(const PartitionContext& context);

  PartitionReport report() const;
  const ChangeSignal& changed() const { return changed_; }

 private:
  // One card's way to one profile.
  struct Attempt {
    Profile wanted;
    std::optional<Drain> drain;
    std::string failure;  // ends it
    std::string busy;
    std::vector<int> blockers;
    Deadline next_write;
    bool memory_is_requested = false;
  };

  // Returns how long to rest.
  Duration Pass(const std::stop_token& stop);
  void RenewOrders();
  bool ReadCards();
  StatusOr<Declarations> Declared();
  std::vector<Progress> Plan();
  bool MayWrite();
  Progress Advance(const std::string& address, Progress planned);
  Progress RequestMemory(const std::string& address, Progress planned);
  Progress Switch(const std::string& address, const Progress& planned);
  void Show(const std::string& address, const Progress& progress);
  void Publish();

  const PartitionContext context_;
  ChangeSignal changed_;

  // Only Pass uses these.
  StringMap orders_;
  bool orders_are_saved_ = true;
  log::Problem save_problem_;
  InventoryOverrides overrides_;
  std::map<std::string, Attempt> attempts_;  // by PCI address
  PartitionReport draft_;
  Descriptor lock_;

  mutable Mutex mutex_;
  PartitionReport report_ ABSL_GUARDED_BY(mutex_);
  Worker worker_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
