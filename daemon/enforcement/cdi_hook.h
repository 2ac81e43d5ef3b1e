// The CDI hook that gives each container a dmem cap of its own, below its pod's. The program is
// in hook/cdi/.
#pragma once

#include <string>

#include "base/json.h"
#include "daemon/enforcement/dmem_keeper.h"
#include "daemon/inventory/state_layout.h"

namespace amvgpu {

// Copies the program from ../lib among the claims' files, where the container runtime can run it.
// Without it containers still start, so an error deserves only a warning.
Status InstallCdiHook(const StateLayout& state);

// The `hooks` of the container's CDI device. Empty if there is no dmem or nothing to cap, or if the
// program cannot be installed or executed.
json::array CdiHooksFor(const ContainerGrant& container, const Inventory& inventory,
                        const DmemKeeper& dmem, const StateLayout& state);

struct CdiHookHost {
  std::string cgroup_root;
  bool has_shell = false;
};

// The same for given caps. A hook that fails also fails the container's start, so a shell, where
// the node has one, hides even a program that has gone missing.
json::array CdiHooksFor(const DmemSizes& caps, const CdiHookHost& host, const StateLayout& state);

}  // namespace amvgpu
