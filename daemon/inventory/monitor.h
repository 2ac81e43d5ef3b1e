#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "base/change_signal.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/worker.h"
#include "daemon/inventory/offer.h"
#include "daemon/inventory/state_watch.h"
#include "health/checker.h"
#include "kube/events.h"

namespace amvgpu {

// Keeps the inventory current: it looks for GPUs whenever KFD's topology changes, checks their
// health and the state folder, and watches for a rival plugin. Thread-safe.
class InventoryMonitor {
 public:
  struct Options {
    HardwareSources hardware;
    OfferOptions offer;
    HealthOptions health;
    std::string state_dir;
    std::string cdi_spec_dir;
    std::function<std::string()> find_rival;  // its socket, or ""
    // Repairs the state folder, with GrantStore::Repair's errors. May be empty. What it uses must
    // outlive the monitor.
    StateWatch::FolderCheck check_state;
  };

  // Returns after the first look.
  InventoryMonitor(Options options, kube::Events& events);
  ~InventoryMonitor() { worker_.Stop(); }

  std::shared_ptr<const Inventory> inventory() const;
  // Why this node should not serve: it has no GPU, another plugin hands them out, or its state
  // folder cannot be written. In the last case it must stay registered with kubelet.
  NodeProblem problem() const;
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
  void TakeNews();
  bool IsRefreshDue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(refreshing_);
  void Refresh() ABSL_EXCLUSIVE_LOCKS_REQUIRED(refreshing_);
  void ScanIfChanged() ABSL_EXCLUSIVE_LOCKS_REQUIRED(refreshing_);
  NodeProblem CheckForRival() ABSL_EXCLUSIVE_LOCKS_REQUIRED(refreshing_);
  NodeProblem CheckStateFolder() ABSL_EXCLUSIVE_LOCKS_REQUIRED(refreshing_);
  NodeProblem ExplainEmptyInventory() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(refreshing_);
  void Publish(Inventory inventory, const NodeProblem& problem)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(refreshing_);

  const Options options_;
  kube::Events& events_;
  ChangeSignal changed_;
  std::atomic<bool> has_news_ = false;
  Worker worker_;  // before state_watch_ and health_checker_, which wake it
  StateWatch state_watch_;

  Mutex refreshing_;
  InventoryOverrides overrides_ ABSL_GUARDED_BY(refreshing_);
  Discoverer discoverer_ ABSL_GUARDED_BY(refreshing_);
  HealthChecker health_checker_ ABSL_GUARDED_BY(refreshing_);
  std::vector<Gpu> scanned_ ABSL_GUARDED_BY(refreshing_);
  Bytes node_memory_ ABSL_GUARDED_BY(refreshing_);  // the largest estimate so far
  std::optional<std::string> scanned_generation_ ABSL_GUARDED_BY(refreshing_);
  Status scan_status_ ABSL_GUARDED_BY(refreshing_);
  Deadline next_refresh_ ABSL_GUARDED_BY(refreshing_);
  Deadline next_scan_ ABSL_GUARDED_BY(refreshing_);
  std::chrono::seconds scan_pause_ ABSL_GUARDED_BY(refreshing_){1};
  log::Problem scan_problem_ ABSL_GUARDED_BY(refreshing_);
  log::Problem readiness_problem_ ABSL_GUARDED_BY(refreshing_);
  std::string rival_ ABSL_GUARDED_BY(refreshing_);
  bool state_folder_fails_ ABSL_GUARDED_BY(refreshing_) = false;

  mutable Mutex mutex_ ABSL_ACQUIRED_AFTER(refreshing_);
  std::shared_ptr<const Inventory> inventory_ ABSL_GUARDED_BY(mutex_) =
      std::make_shared<Inventory>();
  NodeProblem problem_ ABSL_GUARDED_BY(mutex_);
  std::string barred_ ABSL_GUARDED_BY(mutex_);
  std::vector<Gpu> found_ ABSL_GUARDED_BY(mutex_);
  HealthReport health_report_ ABSL_GUARDED_BY(mutex_);
  Samples samples_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
