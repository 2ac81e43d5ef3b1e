#include "hardware/discovery.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"
#include "hardware/identity.h"
#include "hardware/kfd_topology.h"
#include "hardware/products.h"
#include "model/cu_set.h"

namespace amvgpu {
namespace {

constexpr std::uint64_t kXgmiLink = 11;
constexpr int kMaxDies = 8;

std::string FormatAddress(std::uint64_t domain, std::uint64_t location) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, location >> 8 & 0xff, location >> 3 & 31,
                     location & 7);
}

Bytes SumVram(const KfdNode& node) {
  constexpr std::uint64_t kAbsurdBytes = std::uint64_t{1} << 44;
  std::uint64_t bytes = 0;
  for (const KfdProperties& bank : node.memory_banks) {
    const bool is_vram = bank["heap_type"] == 1 || bank["heap_type"] == 2;
    if (is_vram && bank["size_in_bytes"] < kAbsurdBytes) bytes += bank["size_in_bytes"];
  }
  return {static_cast<std::int64_t>(bytes)};
}

StatusOr<Gpu> FromKfd(const KfdNode& node, const KfdTopology& topology) {
  const KfdProperties& properties = node.properties;
  const auto small = [&](const char* key) {
    return static_cast<int>(std::min<std::uint64_t>(properties[key], 1 << 20));
  };
  Gpu gpu{.address = FormatAddress(properties["domain"], properties["location_id"]),
          .kfd_node = node.number,
          .kfd_id = node.gpu_id,
          .render_minor = small("drm_render_minor"),
          .unique_id = properties["unique_id"],
          .device_id = small("device_id"),
          .gfx_version = small("gfx_target_version"),
          .is_apu = properties["cpu_cores_count"] > 0,
          .memory = SumVram(node),
          // Not arrays times CUs per array, which counts fused-off CUs.
          .cus = Cus{small("simd_per_cu") > 0 ? small("simd_count") / small("simd_per_cu") : 0},
          .simds = small("simd_count"),
          .xccs = std::max(1, small("num_xcc")),
          .compute_queues = small("num_cp_queues")};
  if (gpu.cus < Cus{1} || gpu.cus > Cus{kMaxCus} || gpu.render_minor == 0) {
    return Invalid("KFD node {} is left out: it states {} CUs and render minor {}", node.number,
                   gpu.cus.count, gpu.render_minor);
  }
  gpu.engines_per_xcc =
      std::max(1, small("array_count") / std::max(1, small("simd_arrays_per_engine")) / gpu.xccs);
  for (const KfdProperties& link : node.links) {
    const KfdNode* const other =
        FindBy(topology.nodes, &KfdNode::number, static_cast<int>(link["node_to"]));
    if (other == nullptr || other->is_gpu()) continue;
    gpu.numa_node = other->number;  // the CPU nodes are the NUMA nodes
    break;
  }
  return gpu;
}

std::optional<int> FindCardMinor(const std::string& device_folder) {
  for (const std::string& name : ListFolder(device_folder + "/drm")) {
    if (name.starts_with("card")) return ParseNumber<int>(name.substr(4));
  }
  return std::nullopt;
}

// KFD puts a partition's index where the PCI function goes. A GPU whose render node leads to a
// PCI device is a function of its own, whatever its address looks like.
void FindOwningCard(const std::string& sysfs_root, Gpu& gpu) {
  const std::string device = BaseName(
      RealPath(fmt::format("{}/class/drm/renderD{}/device", sysfs_root, gpu.render_minor)));
  const bool is_pci = Split(device, ':').size() == 3;
  if (is_pci) {
    gpu.address = device;
  } else if (CanPartition(gpu)) {
    gpu.partition = gpu.address.back() - '0';
    gpu.address.back() = '0';
    gpu.platform_device = device;
  }
  if (!device.empty()) {
    gpu.card_minor =
        FindCardMinor(fmt::format("{}/class/drm/renderD{}/device", sysfs_root, gpu.render_minor));
  } else if (gpu.partition == 0) {
    gpu.card_minor = FindCardMinor(sysfs_root + "/bus/pci/devices/" + gpu.address);
  }
}

std::string InferPartitionMode(const Gpu& gpu, int partitions) {
  if (partitions == 1) return "";
  if (gpu.xccs == 1) return "cpx";
  return partitions == 2 ? "dpx" : partitions == 3 && gpu.is_apu ? "tpx" : "qpx";
}

// The device's real path is such as /sys/devices/pci0000:00/0000:00:01.1/0000:03:00.0.
std::string FindPcieRoot(const std::string& device_folder) {
  for (const std::string& part : SplitList(RealPath(device_folder), '/')) {
    if (part.starts_with("pci") && HasShape(part.substr(3), "hhhh:hh")) return part;
  }
  return "";
}

// These files describe the whole card, and exist only on its PCI device.
void AddPciFacts(const std::string& sysfs_root, int partitions, Gpu& gpu) {
  const std::string folder = sysfs_root + "/bus/pci/devices/" + gpu.address;
  const auto text = [&](const char* file) {
    return ReadValue(fmt::format("{}/{}", folder, file)).value_or("");
  };
  const auto number = [&](const char* file) {
    return ReadNumber(fmt::format("{}/{}", folder, file));
  };
  gpu.revision = static_cast<int>(number("revision").value_or(0));
  if (const std::int64_t numa = number("numa_node").value_or(-1); numa >= 0)
    gpu.numa_node = static_cast<int>(numa);

  // Where an APU's carve-out is small, KFD offers system memory in its place.
  const Bytes vram{number("mem_info_vram_total").value_or(0)};
  gpu.is_apu = gpu.is_apu || IsKnownApu(gpu) || (vram > Bytes{} && gpu.memory > vram);
  gpu.is_virtual_function = IsKnownVirtualFunction(gpu) || Exists(folder + "/physfn");
  if (gpu.memory == Bytes{} && partitions == 1) gpu.memory = vram;

  const StatusOr<std::string> mode_file = ReadFile(folder + "/current_compute_partition");
  gpu.is_resetting = mode_file.status().code() == StatusCode::kUnavailable;
  const std::string mode = ToLower(Trim(mode_file.value_or("")));
  if (CanPartition(gpu) && mode != "spx") {
    gpu.partition_mode = mode.ends_with("px") ? mode : InferPartitionMode(gpu, partitions);
  }
  if (const std::string nps = ToLower(text("current_memory_partition")); nps.starts_with("nps"))
    gpu.memory_mode = nps;
  gpu.serial = text("unique_id");
  if (gpu.serial.find_first_not_of('0') == std::string::npos) gpu.serial.clear();
  gpu.pcie_root = FindPcieRoot(folder);
  gpu.board_name = text("product_name");
  gpu.name = ProductName(gpu, gpu.board_name);

  // In CPX there is one for each compute die, and each has an equal share of the memory.
  int expected = PartitionsIn(gpu.partition_mode);
  if (expected == 0 && gpu.memory > Bytes{})
    expected = static_cast<int>(
        std::min<std::int64_t>((vram.count + gpu.memory.count / 2) / gpu.memory.count, kMaxDies));
  gpu.missing_partitions = std::max(0, expected - partitions);
}

// Where sysfs gives no size, the cards of one product still have as many partitions as each other.
void CompareWithSiblings(const std::vector<Gpu>& gpus,
                         std::map<std::string, std::set<int>>& partitions, Gpu& gpu) {
  for (const Gpu& other : gpus) {
    if (!gpu.is_partition() || other.device_id != gpu.device_id ||
        other.partition_mode != gpu.partition_mode)
      continue;
    const auto more = std::ssize(partitions[other.address]) - std::ssize(partitions[gpu.address]);
    gpu.missing_partitions = std::max(gpu.missing_partitions, static_cast<int>(more));
  }
}

std::vector<std::string> XgmiPeers(const Gpu& gpu, const KfdTopology& topology,
                                   const std::vector<Gpu>& gpus) {
  std::set<std::string> peers;
  for (const KfdProperties& link : FindBy(topology.nodes, &KfdNode::number, gpu.kfd_node)->links) {
    const Gpu* const other = FindBy(gpus, &Gpu::kfd_node, static_cast<int>(link["node_to"]));
    if (link["type"] == kXgmiLink && other != nullptr && other->address != gpu.address)
      peers.insert(other->address);
  }
  return {peers.begin(), peers.end()};
}

}  // namespace

StatusOr<Discovery> DiscoverGpus(const std::string& sysfs_root) {
  ASSIGN_OR_RETURN(const KfdTopology topology, ReadKfdTopology(sysfs_root));
  Discovery found{.problems = topology.problems};
  std::map<std::string, std::set<int>> partitions;
  for (const KfdNode& node : topology.nodes) {
    if (!node.is_gpu()) continue;
    StatusOr<Gpu> gpu = FromKfd(node, topology);
    if (!gpu.ok()) {
      found.problems.push_back(Message(gpu.status()));
      continue;
    }
    FindOwningCard(sysfs_root, *gpu);
    partitions[gpu->address].insert(gpu->partition);
    found.gpus.push_back(*std::move(gpu));
  }
  for (Gpu& gpu : found.gpus) {
    AddPciFacts(sysfs_root, static_cast<int>(partitions[gpu.address].size()), gpu);
    gpu.xgmi_peers = XgmiPeers(gpu, topology, found.gpus);
    gpu.driver_version = ReadValue(sysfs_root + "/module/amdgpu/version").value_or("");
    gpu.driver_src_version = ReadValue(sysfs_root + "/module/amdgpu/srcversion").value_or("");
  }
  for (Gpu& gpu : found.gpus) CompareWithSiblings(found.gpus, partitions, gpu);
  std::sort(found.gpus.begin(), found.gpus.end(), [](const Gpu& a, const Gpu& b) {
    return std::tie(a.address, a.partition, a.kfd_node) <
           std::tie(b.address, b.partition, b.kfd_node);
  });
  AssignIds(found.gpus);
  return found;
}

}  // namespace amvgpu
