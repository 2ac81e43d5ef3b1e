#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/change_signal.h"
#include "base/log.h"
#include "base/worker.h"
#include "daemon/inventory/offer.h"
#include "hardware/drm.h"
#include "kube/events.h"

namespace amvgpu {

// Keeps the inventory current: it looks for GPUs whenever KFD's topology changes, probes them,
// and watches for a rival plugin. Thread-safe.
class InventoryMonitor {
 public:
  // Returns after the first look.
  InventoryMonitor(const PluginOptions& options, kube::Events& events);

  std::shared_ptr<const Inventory> inventory() const;

  // Why this node should not serve: it has no GPU, or another plugin hands them out.
  Status Readiness() const;

  const ChangeSignal& changed() const { return changed_; }

 private:
  void Refresh();
  bool ScanIfChanged();
  void Probe();
  Status CheckForRival();
  void Publish(Inventory inventory, const Status& readiness);

  const PluginOptions& options_;
  kube::Events& events_;
  ChangeSignal changed_;

  // Only Refresh uses these.
  RenderNodeProber prober_;
  Liveness liveness_;
  std::optional<std::string> scanned_generation_;
  Status scan_status_;
  Deadline next_scan_;
  std::chrono::seconds scan_pause_{1};
  Deadline next_probe_;
  log::Problem scan_problem_;
  log::Problem readiness_problem_;
  std::string rival_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Inventory> inventory_ = std::make_shared<Inventory>();  // guarded by mutex_
  Status readiness_;                                                            // guarded by mutex_
  Worker worker_;
};

}  // namespace amvgpu
