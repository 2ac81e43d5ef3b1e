#pragma once

#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "model/profile.h"
#include "model/units.h"

namespace amvgpu {

// A whole GPU or one XCP partition, as the node's driver describes it.
struct Gpu {
  std::string id;    // survives a reboot; see hardware/identity.h
  std::string name;  // holds "AMD", and none of ",:;"

  std::string address;          // of the PCI device, such as "0000:83:00.0"
  std::string serial;           // of the card, in every mode; may be empty
  std::string board_name;       // as the card states it; may be empty
  std::string platform_device;  // "amdgpu_xcp_N", for partitions after a card's first
  int partition = 0;
  std::string partition_mode;  // "cpx" and so on; empty unless the card is divided
  std::string memory_mode;     // "nps1" and so on, where the driver says

  int missing_partitions = 0;  // that its card's mode gives, and the driver does not list

  // These can change at a reboot or a partition switch.
  int kfd_node = 0;
  std::int64_t kfd_id = 0;
  int render_minor = 0;
  std::optional<int> card_minor;

  std::uint64_t unique_id = 0;  // 0 if there is none; a card's partitions may share one
  int device_id = 0;
  int revision = 0;
  int gfx_version = 0;                            // 90402 is gfx942
  int family = 0;                                 // as libdrm numbers them
  std::map<std::string, std::uint32_t> firmware;  // by such as "MEC.fw" and "MEC.feat"
  bool is_apu = false;
  bool is_virtual_function = false;
  bool is_resetting = false;  // its modes and serial number could not be read

  Bytes memory;  // 0 if it could not be read
  Cus cus;
  int simds = 0;
  int xccs = 1;
  int engines_per_xcc = 1;
  int compute_queues = 0;

  int numa_node = 0;
  std::vector<std::string> xgmi_peers;  // other cards' addresses, sorted
  std::string pcie_root;                // such as "pci0000:00"; may be empty

  std::string driver_version;  // only AMD's packaged driver states one
  std::string driver_src_version;

  bool operator==(const Gpu&) const = default;

  bool is_partition() const { return !partition_mode.empty(); }
  std::string compute_mode() const { return is_partition() ? partition_mode : "spx"; }
  // Empty unless the driver states both halves.
  Profile profile() const {
    return memory_mode.empty() ? Profile() : Profile{compute_mode(), memory_mode};
  }
  // From gfx10 on, the driver refuses a mask that has only one of the bits 2n and 2n+1.
  int cus_per_wgp() const { return gfx_version >= 100000 ? 2 : 1; }

  // Mask bit n belongs to XCC n mod `xccs`, also where bits must be set in pairs. So any set of
  // aligned units of this size splits no pair, gives every XCC the same CUs, and leaves none empty.
  int cu_unit() const { return std::lcm(xccs, cus_per_wgp()); }
};

}  // namespace amvgpu
