// The files of a card's PCI device.
#pragma once

#include <string>

#include "sim/machine/machine.h"

namespace amvgpu::sim {

// The files that take writes, or whose reads can fail or wake the card, are links into this folder,
// to NAME-ADDRESS. FUSE covers it; a container that does not get that mount reads the plain files
// below.
inline constexpr const char* kServedFolder = "/sys/.served";

// The text of one of those plain files.
std::string ReadServedFile(const std::string& name);

std::string PciFolder(const Card& card);

// The first call must come before anything is mounted on kServedFolder.
void PublishPciDevice(const Card& card, const Kernel& kernel);
// Only the memory counter and the sensors that follow the load.
void PublishUse(const Machine& machine);
void PublishPower(const Card& card);

// Notes a use of the card, which ends its sleep.
void Wake(Card& card);

}  // namespace amvgpu::sim
