#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "base/change_signal.h"
#include "base/log.h"
#include "base/worker.h"
#include "daemon/inventory/offer.h"
#include "health/checker.h"
#include "kube/events.h"

namespace amvgpu {

// What partitioning needs of the inventory.
struct InventoryOverrides {
  Sharing sharing = Sharing::kDefault;
  std::vector<std::string> cordoned;
  AwaitedModes awaited;
  std::string switching;     // the address of a card whose mode is being written
  bool free_driver = false;  // keep no handle on it

  bool operator==(const InventoryOverrides&) const = default;
};

// Keeps the inventory current: it looks for GPUs whenever KFD's topology changes, has them
// examined, and watches for a rival plugin. Thread-safe.
class InventoryMonitor {
 public:
  // Returns after the first look.
  InventoryMonitor(const PluginOptions& options, kube::Events& events);
  ~InventoryMonitor() { worker_.Stop(); }

  std::shared_ptr<const Inventory> inventory() const;
  // Why this node should not serve: it has no GPU, or another plugin hands them out.
  Status Readiness() const;
  // All that the driver lists, excluded GPUs too.
  std::vector<Gpu> found() const;
  HealthReport health_report() const;
  // For all of the above.
  const ChangeSignal& changed() const { return changed_; }
  Samples samples() const;

  // Both return once the inventory shows the outcome. ClearFault fails if there is no such card.
  void Override(const InventoryOverrides& overrides);
  bool ClearFault(const std::string& address);

  // While it exists, inventory_to_start() shows the card as faulty.
  using Barrier = std::shared_ptr<void>;
  [[nodiscard]] Barrier Bar(const std::string& address);
  std::shared_ptr<const Inventory> inventory_to_start() const;

 private:
  void Refresh();
  void ScanIfChanged();
  Status CheckForRival();
  Status ExplainEmptyInventory() const;
  void Publish(Inventory inventory, const Status& readiness);

  const PluginOptions& options_;
  kube::Events& events_;
  ChangeSignal changed_;
  Worker worker_;  // before examiner_, which wakes it

  std::mutex refreshing_;  // guards this group, and is taken before mutex_
  InventoryOverrides overrides_;
  Discoverer discoverer_;
  HealthChecker health_checker_;
  std::vector<Gpu> scanned_;
  std::optional<std::string> scanned_generation_;
  Status scan_status_;
  Deadline next_scan_;
  std::chrono::seconds scan_pause_{1};
  log::Problem scan_problem_;
  log::Problem readiness_problem_;
  std::string rival_;

  mutable std::mutex mutex_;  // guards this group
  std::shared_ptr<const Inventory> inventory_ = std::make_shared<Inventory>();
  Status readiness_;
  std::string barred_;
  std::vector<Gpu> found_;
  HealthReport health_report_;
  Samples samples_;
};

}  // namespace amvgpu
