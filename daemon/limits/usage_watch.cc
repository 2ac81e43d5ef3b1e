#include "daemon/limits/usage_watch.h"

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"
#include "daemon/limits/cgroups.h"
#include "hardware/kfd_usage.h"

namespace amvgpu {

UsageWatch::UsageWatch(const PluginOptions& options, const InventoryMonitor& inventory,
                       kube::Events& events)
    : options_(options), inventory_(inventory), events_(events) {
  worker_.Start([this](const std::stop_token&) {
    Look();
    return std::chrono::seconds(2);
  });
}

void UsageWatch::Look() {
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory();
  std::set<std::pair<int, std::string>> outsiders;
  for (const ProcessUsage& process : ReadKfdUsage(options_.hardware.sysfs_root)) {
    const std::string folder = fmt::format("{}/{}", options_.proc_root, process.pid);
    const std::optional<std::string> cgroups = ReadValue(folder + "/cgroup");
    if (!cgroups || !ParseCgroupOwner(*cgroups).pod_uid.empty()) continue;
    for (const Device& device : *inventory) {
      const Bytes* const used = Find(process.vram, device.gpu.kfd_id);
      if (used == nullptr ||
          reported_.contains(*outsiders.emplace(process.pid, device.card.id).first))
        continue;
      events_.WarnNode("UnbookedGPUUse",
                       fmt::format("process {} ({}) is in no pod and holds {} MiB of GPU {}, which "
                                   "pods may be promised; stop it, "
                                   "or set dp.reservedMemory or dp.excludeGPUs",
                                   process.pid, Quote(ReadValue(folder + "/comm").value_or("")),
                                   ToWholeMiB(*used).count, device.card.address));
    }
  }
  reported_ = std::move(outsiders);
}

}  // namespace amvgpu
