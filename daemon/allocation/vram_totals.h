// Files that are mounted over a card's totals in sysfs. They give the slice's size and use to
// programs that the hook cannot reach, such as Go and static ones, which subtract one from the
// other.
#pragma once

#include <string>
#include <vector>

#include "daemon/allocation/checkpoint.h"
#include "daemon/allocation/grant.h"
#include "daemon/inventory/offer.h"
#include "daemon/inventory/state_layout.h"

namespace amvgpu {

struct VramTotal {
  std::string address;
  std::string file;  // in the state folder
  std::string file_of_use;
  Bytes size;
  std::vector<std::string> devices;
  Bytes withheld;  // the part of `size` that the slice may only grow to. It is shown as used

  std::string Text() const { return std::to_string(size.count) + "\n"; }
  // Always of one length, so that a reader never meets the end of the previous figure.
  std::string TextOfUse(Bytes used) const;
};

// None for whole devices. Otherwise one for each card: sysfs has no total for a partition, so the
// container's slices on one card's partitions are added up.
std::vector<VramTotal> VramTotalsOf(const Grant& grant, const ContainerGrant& container,
                                    const Inventory& inventory, const StateLayout& state);

// Only over files that the node has, since the runtime cannot create one in sysfs and would fail
// the start. The paths go by PCI address, as kubelet's slots do. KFD's memory banks are left alone:
// their numbers change whenever any card is partitioned, and kubelet keeps a mount for good.
std::vector<Setup::Mount> MountsOfTotals(const std::vector<VramTotal>& totals,
                                         const std::string& sysfs_root);

}  // namespace amvgpu
