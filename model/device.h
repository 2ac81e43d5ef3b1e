#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/address_list.h"
#include "model/units.h"

namespace amvgpu {

// What only the attributes for DRA and the commands need of a device. A node that does not state it
// has the defaults.
struct DeviceFacts {
  int card_index = 0;    // N of /dev/dri/cardN
  int render_index = 0;  // N of /dev/dri/renderDN, which is 128 or more
  int simds_per_cu = 0;
  std::string device_id;       // such as "0x74a1"
  std::string driver_version;  // as the kernel module states it, such as "6.10.5.60302"
  std::string family;          // such as "AI"
  std::string pcie_root;       // such as "pci0000:00"
  std::string driver_src_version;
  std::string memory_mode;       // such as "nps1", also of a card that is not divided
  std::string product_name;      // Gpu::board_name; if empty, the device's type stands for it
  std::optional<int> gpu_index;  // its card's position among the node's cards, by PCI address
  int gfx_version = 0;           // 90402 is gfx942

  bool operator==(const DeviceFacts&) const = default;
};

// A whole card or a partition, as schedulers see it: what its node offers of it.
struct Device {
  std::string id;
  int index = 0;
  int slots = 0;  // how many containers may share it
  MiB memory;     // that may be booked
  Cus cus;
  std::string type;
  int numa_node = 0;
  std::string mode;  // the partition mode, for a partition
  bool healthy = false;

  std::string address;
  int cus_per_wgp = 1;
  int cu_unit = 1;
  int compute_queues = 0;
  AddressList xgmi_peers;
  std::string partition_profile;
  bool is_apu = false;
  bool is_virtual_function = false;

  bool draining = false;  // unhealthy only because its card changes mode
  bool cordoned = false;  // registered as unhealthy, because HAMi 2.10 heeds no cordon for AMD
  MiB reserved_memory;    // that it has beyond `memory`
  int parts = 1;          // that its physical card is divided into; ReadNodeDevices works it out
  DeviceFacts facts;

  bool operator==(const Device&) const = default;
};

struct NodeDevices {
  std::vector<Device> devices;
  std::vector<std::string> cordoned;
  bool has_foreign_devices = false;  // registered, but not of an AMD type

  bool operator==(const NodeDevices&) const = default;
};

// Whether the list has the device's id, or its PCI address in any spelling.
bool IsListed(const Device& device, const std::vector<std::string>& ids_or_addresses);

// The lower, the better for a request with no size: undivided first, and then the larger.
inline std::pair<bool, std::int64_t> SizeRankOf(const Device& device) {
  return {device.parts > 1, -device.memory.count};
}

// The most memory that a slice may reach there, under an amvgpu.io/max-gpumem that is 0 if unset.
inline MiB CeilingOn(const Device& device, MiB max_memory) {
  return max_memory > MiB{} && max_memory < device.memory ? max_memory : device.memory;
}

bool AreLinked(const Device& a, const Device& b);

// Whether any request takes the same of both.
bool AreAlike(const Device& a, const Device& b);

}  // namespace amvgpu
