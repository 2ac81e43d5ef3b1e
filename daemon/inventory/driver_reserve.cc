#include "daemon/inventory/driver_reserve.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/files.h"
#include "hardware/kfd_topology.h"

namespace amvgpu {
namespace {

std::int64_t RoundUpToMultiple(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step * step;
}

std::int64_t RoundUpToPowerOfTwo(Bytes size) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size.count)));
}

}  // namespace

Bytes ReadSystemMemory(const std::string& sysfs_root) {
  constexpr std::uint64_t kSystemHeap = 0;
  constexpr std::uint64_t kLargestBank = std::uint64_t{1} << 48;
  const std::string nodes = sysfs_root + "/class/kfd/kfd/topology/nodes/";
  Bytes ram;
  for (const std::string& node : ListFolder(nodes)) {
    const std::string banks = nodes + node + "/mem_banks/";
    for (const std::string& name : ListFolder(banks)) {
      const KfdProperties bank =
          KfdProperties::Read(banks + name + "/properties").value_or(KfdProperties());
      if (bank["heap_type"] == kSystemHeap && bank["size_in_bytes"] < kLargestBank)
        ram += Bytes{static_cast<std::int64_t>(bank["size_in_bytes"])};
    }
  }
  return ram;
}

Bytes EstimateNodeMemory(Bytes ram, const std::vector<Gpu>& gpus) {
  constexpr std::int64_t kCardsOfFullNode = 8;
  std::map<std::string, Bytes> cards;
  Bytes largest;
  for (const Gpu& gpu : gpus) largest = std::max(largest, cards[gpu.address] += gpu.memory);
  return {RoundUpToPowerOfTwo(ram) +
          RoundUpToMultiple(std::ssize(cards), kCardsOfFullNode) * RoundUpToPowerOfTwo(largest)};
}

// The terms are those of the kernel's amdgpu_amdkfd_gpuvm.c.
MiB DriverReserveOn(const Gpu& gpu, Bytes node_memory) {
  constexpr std::int64_t kBytesPerPageTableByte = 16384;
  constexpr MiB kLeastForPageTables{8};
  constexpr MiB kAlignment{2};  // of what KFD reports as available
  const bool has_several_dies = gpu.xccs > 1 || gpu.is_partition();
  const bool is_instinct = has_several_dies || gpu.gfx_version < 100000;

  const Bytes page_tables{
      RoundUpToMultiple(node_memory.count / kBytesPerPageTableByte, ToBytes(kAlignment).count)};
  // The larger of the two sizes that the driver keeps for pages that go bad.
  const MiB bad_pages{is_instinct && !gpu.is_apu ? 32 : 0};
  // The driver's tables and a console. From the MI300 on, also 280 MiB for the firmware.
  const MiB pinned{has_several_dies ? 320 : 64};
  return std::max(ToWholeMiB(page_tables), kLeastForPageTables) + bad_pages + pinned;
}

}  // namespace amvgpu
