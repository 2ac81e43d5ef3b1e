#include "hardware/pci.h"

#include "tests/unit/support.h"

namespace amvgpu {
namespace {

TEST(PciBus, OnlyAmdGpusThatNoOtherDriverHasCount) {
  const TemporaryFolder sysfs;
  const auto add = [&](const std::string& address, const char* vendor, const char* device_class,
                       const std::string& driver) {
    const std::string device = "bus/pci/devices/" + address;
    sysfs.Write(device + "/vendor", vendor);
    sysfs.Write(device + "/class", device_class);
    if (driver.empty()) return;
    sysfs.Write("drivers/" + driver + "/bind", "");
    sysfs.Link(device + "/driver", "drivers/" + driver);
  };
  add("instinct-without-driver", "0x1002\n", "0x120000\n", "");
  add("radeon", "0x1002\n", "0x030000\n", "amdgpu");
  add("its-hdmi-audio", "0x1002\n", "0x040300\n", "");
  add("passed-through", "0x1002\n", "0x038000\n", "vfio-pci");
  add("old-server-console", "0x1002\n", "0x030000\n", "radeon");
  add("nvidia", "0x10de\n", "0x030200\n", "");
  EXPECT_THAT(AmdGpusOnPciBus(sysfs.path()), ElementsAre("instinct-without-driver", "radeon"));
  EXPECT_THAT(AmdGpusOnPciBus(sysfs.path() + "/none"), IsEmpty());
}

}  // namespace
}  // namespace amvgpu
