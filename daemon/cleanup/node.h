// What is left to do on a node once the chart's objects are deleted.
#pragma once

#include "base/status.h"
#include "daemon/inventory/options.h"

namespace amvgpu {

// Removes every file that no running container uses.
Status CleanNode(const NodeFolders& folders);

}  // namespace amvgpu
