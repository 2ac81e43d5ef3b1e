#pragma once

#include <map>
#include <memory>

#include "base/mutex.h"
#include "daemon/deviceplugin/registrar.h"

namespace amvgpu {

// One Registrar for amd.com/gpu, and under mixed naming one for each profile that the node has had.
// One whose devices are gone stays, so that kubelet sets its capacity to 0. Thread-safe.
class Registrars {
 public:
  // `for_profiles` serves all resources but amd.com/gpu. `supervisor` and `place` are as for
  // Registrar.
  Registrars(std::string kubelet_dir, const InventoryMonitor& inventory, Allocator& for_gpus,
             Allocator& for_profiles, SupervisorLink* supervisor,
             const std::optional<PluginPlace>& place);

  Status Readiness() const;

 private:
  void AddNew();

  const std::string kubelet_dir_;
  const InventoryMonitor& inventory_;
  Allocator& for_profiles_;
  SupervisorLink* const supervisor_;
  mutable Mutex mutex_;
  std::map<std::string, Registrar> by_resource_ ABSL_GUARDED_BY(mutex_);
  Worker worker_;
  ChangeSignal::Subscription on_inventory_;
};

}  // namespace amvgpu
