#include "daemon/deviceplugin/numa_warning.h"

#include <fmt/format.h>

#include "api/names.h"
#include "base/collections.h"
#include "daemon/deviceplugin/records.h"
#include "hardware/numa.h"

namespace amvgpu {

void WarnOfNumaMismatch(const Grant& grant, const Inventory& inventory,
                        const std::string& sysfs_root, const std::string& kubelet_dir,
                        kube::Events& events) {
  if (NumaNodes(sysfs_root).size() < 2) return;
  const auto pods = ListKubeletPods(kubelet_dir, After(std::chrono::seconds(1)));
  const KubeletPod* const pod = pods.ok() ? FindBy(*pods, &KubeletPod::name, grant.pod) : nullptr;
  if (pod == nullptr) return;
  for (const ContainerGrant& container : grant.containers) {
    const auto* const cpus = Find(pod->pinned_cpus, container.name);
    if (cpus == nullptr) continue;
    const std::set<int> near_cpus = NumaNodesOfCpus(*cpus, sysfs_root);
    for (const DeviceGrant& card : container.cards) {
      const OfferedDevice* const device = FindById(inventory, card.id);
      if (device == nullptr || near_cpus.contains(device->info.numa_node)) continue;
      events.WarnPod(
          grant.pod, grant.pod_uid, "GPUNumaMismatch",
          fmt::format(
              "container {} has its CPUs on NUMA node {}, but GPU {} is on NUMA node {}, so "
              "copies to it are slower; choose a nearer card with {}, or use exclusive mode, "
              "where kubelet picks both",
              container.name, fmt::join(near_cpus, " and "), device->info.address,
              device->info.numa_node, names::kUseId));
    }
  }
}

}  // namespace amvgpu
