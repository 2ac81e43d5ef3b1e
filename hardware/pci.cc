#include "hardware/pci.h"

#include "base/files.h"

namespace amvgpu {

std::vector<std::string> AmdGpusOnPciBus(const std::string& sysfs_root) {
  constexpr int kAmdGraphics = 0x1002;
  constexpr int kDisplayClass = 0x03;
  constexpr int kAcceleratorClass = 0x12;  // Instinct cards from the MI300 on
  const std::string bus = sysfs_root + "/bus/pci/devices/";
  std::vector<std::string> addresses = ListFolder(bus);
  std::erase_if(addresses, [&](const std::string& address) {
    const std::string device = bus + address;
    if (ReadNumber(device + "/vendor") != kAmdGraphics) return true;
    const std::int64_t base_class = ReadNumber(device + "/class").value_or(0) >> 16;
    const std::string driver = BaseName(RealPath(device + "/driver"));
    return (base_class != kDisplayClass && base_class != kAcceleratorClass) ||
           (!driver.empty() && driver != "amdgpu");
  });
  return addresses;
}

}  // namespace amvgpu
