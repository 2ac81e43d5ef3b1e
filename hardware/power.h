// A card's runtime power management. Reading it never wakes the card.
#pragma once

#include <optional>
#include <string>

#include "base/clock.h"

namespace amvgpu {

struct PowerState {
  bool is_asleep = false;
  // How long nothing must touch it before it sleeps. Nothing if it never does.
  std::optional<Duration> sleeps_after;
};

// From the card's PCI device folder.
PowerState ReadPowerState(const std::string& folder);

}  // namespace amvgpu
