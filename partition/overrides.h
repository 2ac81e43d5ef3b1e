// What the node's annotations and a change of mode do to what the node offers.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/status.h"

namespace amvgpu {

// Which GPUs several containers may share. By default undivided ones; the others are the operating
// modes of HAMi's plugin.
enum class Sharing { kDefault, kAll, kOnlyUndividable };

// From "cu", "partition" or "".
StatusOr<Sharing> ParseSharing(const std::string& operating_mode);

// The compute mode that each card must have before it takes pods again, by PCI address.
using AwaitedModes = std::map<std::string, std::string>;

struct InventoryOverrides {
  Sharing sharing = Sharing::kDefault;
  std::vector<std::string> cordoned;
  AwaitedModes awaited;
  std::string switching;     // the address of a card whose mode is being written
  bool free_driver = false;  // keep no handle on it

  bool operator==(const InventoryOverrides&) const = default;
};

}  // namespace amvgpu
