// The files of a card's PCI device.
#pragma once

#include <string>

#include "sim/machine/machine.h"

namespace amvgpu::sim {

// The two mode files of each card are links into this folder. FUSE covers it and takes writes; a
// container that does not get that mount reads the plain files below.
inline constexpr const char* kModesFolder = "/sys/.modes";

std::string PciFolder(const Card& card);

// The first call must come before anything is mounted on kModesFolder.
void PublishPciDevice(const Card& card, const Kernel& kernel);
// Only the memory counter and the sensors that follow the load.
void PublishUse(const Machine& machine);

}  // namespace amvgpu::sim
