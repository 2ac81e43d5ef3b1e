// The kernel's dmem cgroup controller, which caps a pod's VRAM whatever it runs.
#pragma once

#include <map>
#include <string>

#include "daemon/allocation/grant.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

struct DmemOptions {
  bool enabled = true;
  MiB headroom{256};  // that a cap allows above the limit
};

// By PCI address: the kernel has one region for each card, and none for a partition.
using DmemSizes = std::map<std::string, Bytes>;

// The cards that dmem covers. An error says why there are none.
StatusOr<DmemSizes> ReadDmemCapacity(const std::string& cgroup_root);

struct DmemPlan {
  DmemSizes caps;
  bool covers_all = true;  // every card on which the pod has a slice
};

// For each card with a slice or a whole partition: the most that the pod's containers hold at once
// on all of its partitions, plus `headroom` for page tables and the kernel's other buffers. A whole
// partition needs a cap because only KFD holds it to its size, and DRM's allocator does not.
DmemPlan PlanDmemCaps(const Grant& grant, const Inventory& inventory, const DmemSizes& capacity,
                      MiB headroom);

// What a container's own cap is planned for. Its pod's cap follows each step of a burst. Its own
// cannot at first, because kubelet names the container only some time after it has started.
ContainerGrant WithWidestBurst(ContainerGrant container);

// What sets a cap when it is written to dmem.max.
std::string DmemMaxLine(const std::string& address, Bytes cap);

// Writes the caps that differ and reads them back. If `cgroup` has no dmem files, it first enables
// the controller from `cgroup_root` down.
Status ApplyDmemCaps(const std::string& cgroup_root, const std::string& cgroup,
                     const DmemSizes& caps);

bool HasDmemCaps(const std::string& cgroup, const DmemSizes& caps);

// The kernel never charges a cgroup for what it allocated while its controller was off. This fails
// if the cgroup is charged for clearly less than `held`, so that its caps allow that much more.
Status CheckDmemCharges(const std::string& cgroup, const DmemSizes& held);

}  // namespace amvgpu
