// What the PCI bus shows, with or without a driver.
#pragma once

#include <string>
#include <vector>

namespace amvgpu {

// The addresses of the AMD GPUs that amdgpu drives or may yet drive. One that another driver has,
// such as vfio-pci for a virtual machine, is left out.
std::vector<std::string> AmdGpusOnPciBus(const std::string& sysfs_root);

}  // namespace amvgpu
