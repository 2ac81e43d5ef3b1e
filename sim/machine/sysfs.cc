#include "sim/machine/sysfs.h"

#include <fmt/core.h>

#include <filesystem>
#include <initializer_list>
#include <vector>

#include "sim/machine/pci_device.h"
#include "sim/system.h"

namespace amvgpu::sim {
namespace {

struct Property {
  template <typename Number>
  Property(const char* key, Number value) : line(fmt::format("{} {}\n", key, value)) {}
  std::string line;
};

void WriteProperties(const std::string& path, std::initializer_list<Property> properties) {
  std::string text;
  for (const Property& property : properties) text += property.line;
  WriteText(path, text);
}

std::string NodeFolder(size_t node) {
  return fmt::format("{}/topology/nodes/{}", kKfdFolder, node);
}

struct Link {
  int type;
  size_t to;
  int weight;
};
constexpr int kPcie = 2;
constexpr int kXgmi = 11;

void WriteLinks(size_t node, const std::vector<Link>& links) {
  for (size_t i = 0; i < links.size(); ++i) {
    WriteProperties(fmt::format("{}/io_links/{}/properties", NodeFolder(node), i),
                    {{"type", links[i].type},
                     {"node_from", node},
                     {"node_to", links[i].to},
                     {"weight", links[i].weight},
                     {"flags", 1}});
  }
}

void WriteCpuNode(size_t gpu_count) {
  const std::string folder = NodeFolder(0);
  std::vector<Link> links;
  for (size_t node = 1; node <= gpu_count; ++node) links.push_back({kPcie, node, 20});
  WriteLinks(0, links);
  WriteProperties(folder + "/properties", {{"cpu_cores_count", sysconf(_SC_NPROCESSORS_CONF)},
                                           {"simd_count", 0},
                                           {"mem_banks_count", 1},
                                           {"caches_count", 0},
                                           {"io_links_count", links.size()},
                                           {"cpu_core_id_base", 0}});
  WriteProperties(
      folder + "/mem_banks/0/properties",
      {{"heap_type", 0}, {"size_in_bytes", kHostMemoryBytes}, {"flags", 0}, {"width", 64}});
  WriteValue(folder + "/gpu_id", 0);
  WriteValue(folder + "/name", "");
}

// Cards of one Instinct model form one hive.
std::vector<Link> LinksOf(const Gpu& gpu, const std::vector<const Gpu*>& all) {
  std::vector<Link> links = {{kPcie, 0, 20}};
  for (size_t i = 0; i < all.size(); ++i) {
    const Card& other = *all[i]->card;
    if (all[i] == &gpu || other.model != gpu.card->model || !other.model->has_xgmi()) continue;
    const bool partitioned = all[i]->partitions > 1 || gpu.partitions > 1;
    links.push_back({kXgmi, i + 1, &other == gpu.card ? 13 : partitioned ? 41 : 15});
  }
  return links;
}

void WriteGpuNode(size_t node, const Gpu& gpu, const std::vector<Link>& links) {
  const Model& model = *gpu.card->model;
  const std::string folder = NodeFolder(node);
  const int simds_per_cu = model.has_cu_pairs() ? 2 : 4;
  const int arrays_per_engine = model.arrays_per_engine();
  const int arrays = gpu.xccs() * model.engines_per_xcc * arrays_per_engine;
  const std::uint64_t first_simd = 0x80001000 + node * 4096;
  WriteLinks(node, links);
  WriteProperties(folder + "/properties", {{"cpu_cores_count", 0},
                                           {"simd_count", gpu.cus() * simds_per_cu},
                                           {"mem_banks_count", 1},
                                           {"caches_count", 1},
                                           {"io_links_count", links.size()},
                                           {"simd_id_base", first_simd},
                                           {"max_waves_per_simd", model.has_cu_pairs() ? 16 : 8},
                                           {"lds_size_in_kb", 64},
                                           {"num_gws", 64},
                                           {"wave_front_size", model.has_cu_pairs() ? 32 : 64},
                                           {"array_count", arrays},
                                           {"simd_arrays_per_engine", arrays_per_engine},
                                           {"cu_per_simd_array", (gpu.cus() + arrays - 1) / arrays},
                                           {"simd_per_cu", simds_per_cu},
                                           {"max_slots_scratch_cu", 32},
                                           {"gfx_target_version", model.gfx_version},
                                           {"vendor_id", 0x1002},
                                           {"device_id", model.device_id},
                                           {"location_id", gpu.card->bus << 8 | gpu.partition},
                                           {"domain", 0},
                                           {"drm_render_minor", gpu.render_minor},
                                           {"hive_id", links.size() > 1 ? model.device_id : 0},
                                           {"num_sdma_engines", 2},
                                           {"num_sdma_xgmi_engines", 0},
                                           {"num_sdma_queues_per_engine", 8},
                                           {"num_cp_queues", model.compute_queues},
                                           {"max_engine_clk_fcompute", 2100},
                                           {"local_mem_size", 0},
                                           {"fw_version", 149},
                                           {"capability", 746037888},
                                           {"sdma_fw_version", 19},
                                           {"unique_id", gpu.unique_id},
                                           {"num_xcc", gpu.xccs()}});
  WriteProperties(folder + "/mem_banks/0/properties", {{"heap_type", 1},
                                                       {"size_in_bytes", gpu.memory},
                                                       {"flags", 0},
                                                       {"width", 8192},
                                                       {"mem_clk_max", 1300}});
  WriteProperties(folder + "/caches/0/properties", {{"processor_id_low", first_simd},
                                                    {"level", 1},
                                                    {"size", 32},
                                                    {"type", 9},
                                                    {"sibling_map", 1}});
  WriteValue(folder + "/gpu_id", gpu.id);
  WriteValue(folder + "/name", "ip discovery");
}

// Partition 0 has the PCI device's DRM nodes; the others have a platform device each.
void WriteDrmNodes(const Card& card, size_t partition) {
  constexpr size_t kPlatformDevicesPerCard = 7;
  const std::string device =
      partition == 0 ? PciFolder(card)
                     : fmt::format("/sys/devices/platform/amdgpu_xcp_{}",
                                   card.index * kPlatformDevicesPerCard + partition - 1);
  std::filesystem::remove_all(device + "/drm");
  const Minors& minors = card.minors[partition];
  for (const auto& [kind, minor] : {std::pair{"card", minors.card}, {"renderD", minors.render}}) {
    const std::string name = fmt::format("{}{}", kind, minor);
    const std::string folder = fmt::format("{}/drm/{}", device, name);
    WriteValue(folder + "/dev", fmt::format("{}:{}", kDrmMajor, minor));
    MakeLink(folder + "/device", device);
    MakeLink("/sys/class/drm/" + name, folder);
    MakeLink(fmt::format("/sys/dev/char/{}:{}", kDrmMajor, minor), folder);
  }
}

}  // namespace

void PublishSysfs(const Machine& machine) {
  // Without these two, the real machine's would show through.
  for (const char* folder : {"/sys/bus/pci/devices", "/sys/class/drm"})
    std::filesystem::create_directories(folder);
  if (machine.cards.empty()) return;  // the driver is not loaded
  WriteValue("/sys/module/amdgpu/initstate", "live");
  WriteValue("/sys/module/amdgpu/version", "6.14.14");
  WriteValue("/sys/module/amdgpu/srcversion", "51A0C0FFEE00000000000001");
  std::filesystem::create_directories(std::string(kKfdFolder) + "/proc");
  MakeLink("/sys/class/kfd/kfd", kKfdFolder);
  for (const Card& card : machine.cards) {
    PublishPciDevice(card, machine.kernel);
    for (size_t partition = 0; partition < card.minors.size(); ++partition)
      WriteDrmNodes(card, partition);
  }
  PublishUse(machine);
  PublishTopology(machine);
}

void PublishTopology(const Machine& machine) {
  static int generation = 0;
  const std::string topology = std::string(kKfdFolder) + "/topology";
  std::vector<const Gpu*> present;
  for (const Gpu& gpu : machine.gpus) {
    if (gpu.present()) present.push_back(&gpu);
  }
  // Without an id while it changes, a reader can tell that its scan was torn.
  std::filesystem::remove(topology + "/generation_id");
  std::filesystem::remove_all(topology + "/nodes");
  WriteCpuNode(present.size());
  for (size_t i = 0; i < present.size(); ++i) {
    WriteGpuNode(i + 1, *present[i], LinksOf(*present[i], present));
  }
  WriteProperties(topology + "/system_properties",
                  {{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}});
  WriteValue(topology + "/generation_id", ++generation);
}

}  // namespace amvgpu::sim
