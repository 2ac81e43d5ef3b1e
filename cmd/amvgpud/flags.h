// The flags of amvgpud's commands. Each list writes into the options that it is given.
#pragma once

#include "base/flag.h"
#include "coordinator/cleanup/cluster.h"
#include "coordinator/options.h"
#include "daemon/cleanup/node.h"
#include "daemon/options.h"

namespace amvgpu {

Flags InventoryFlags(PluginOptions& options);
Flags PluginFlags(PluginOptions& options);
Flags NodeFolderFlags(NodeFolders& folders);
Flags CoordinatorFlags(CoordinatorOptions& options);
Flags HelmHookFlags(CleanupOptions& options);
Flags RemovalCheckFlags(CleanupOptions& options);
Flags CleanupFlags(CleanupOptions& options);

}  // namespace amvgpu
