#include "daemon/deviceplugin/registrars.h"

#include "api/names.h"

namespace amvgpu {

Registrars::Registrars(std::string kubelet_dir, const InventoryMonitor& inventory,
                       Allocator& for_gpus, Allocator& for_profiles, SupervisorLink* supervisor,
                       const std::optional<PluginPlace>& place)
    : kubelet_dir_(std::move(kubelet_dir)),
      inventory_(inventory),
      for_profiles_(for_profiles),
      supervisor_(supervisor),
      on_inventory_(inventory.changed().Subscribe([this] { worker_.Wake(); })) {
  by_resource_.try_emplace(names::kGpu, kubelet_dir_, names::kGpu, inventory, for_gpus, supervisor,
                           place);
  AddNew();
  worker_.Start([this](const std::stop_token&) {
    AddNew();
    return std::chrono::hours(1);
  });
}

void Registrars::AddNew() {
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory();
  const MutexLock lock(mutex_);
  for (const OfferedDevice& device : *inventory)
    by_resource_.try_emplace(device.resource, kubelet_dir_, device.resource, inventory_,
                             for_profiles_, supervisor_, std::nullopt);
}

Status Registrars::Readiness() const {
  const MutexLock lock(mutex_);
  Status status;
  for (const auto& [resource, registrar] : by_resource_) status.Update(registrar.Readiness());
  return status;
}

}  // namespace amvgpu
