#include "daemon/inventory/offer.h"

#include <algorithm>
#include <set>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "daemon/inventory/driver_reserve.h"
#include "hardware/products.h"
#include "model/card_name.h"
#include "model/pci_address.h"

namespace amvgpu {
namespace {

constexpr int kFirstRenderMinor = 128;

bool Matches(const std::string& exclusion, const Gpu& gpu) {
  return NamesDevice(exclusion, gpu.id, gpu.address) || (exclusion == "apu" && gpu.is_apu) ||
         (gpu.card_minor && exclusion == fmt::format("card{}", *gpu.card_minor));
}

bool IsShared(const Gpu& gpu, Sharing sharing) {
  if (sharing == Sharing::kAll) return true;
  const bool can_be_divided = !gpu.profile().empty() && !gpu.is_virtual_function;
  return !gpu.is_partition() && (sharing == Sharing::kDefault || !can_be_divided);
}

// KFD time-slices processes once they outnumber the hardware's queues, of which RDNA 4 has only
// four, or its address spaces, of which a CPX partition before gfx1250 has six.
int CountSlots(const Gpu& gpu, const OfferOptions& options) {
  if (!IsShared(gpu, options.sharing)) return 1;
  if (options.split_count > 0) return options.split_count;
  if (gpu.gfx_version >= 120000) return CanPartition(gpu) ? 10 : 2;
  return gpu.partition_mode == "cpx" ? 6 : 10;
}

// Our coordinator's webhook turns the mixed names into amd.com/gpu. HAMi knows only that name, and
// keeps the undivided cards.
std::string ResourceFor(const Gpu& gpu, const OfferOptions& options) {
  const bool has_own_name =
      options.mixed_naming && !gpu.profile().empty() &&
      (options.mode == Mode::kExclusive || (options.mode == Mode::kHami && gpu.is_partition()));
  return has_own_name ? ResourceOf(gpu.profile()) : names::kGpu;
}

// `offered` are the GPUs before it: only the first at an address goes by the address alone.
std::string SlotStem(const Gpu& gpu, const Inventory& offered) {
  if (!gpu.platform_device.empty()) return gpu.platform_device;
  const bool is_first = gpu.partition == 0 && FindBySlot(offered, gpu.address) == nullptr;
  return is_first ? gpu.address : fmt::format("{}-renderD{}", gpu.address, gpu.render_minor);
}

std::string_view StemOf(std::string_view slot_id) { return slot_id.substr(0, slot_id.find('#')); }

std::vector<std::string> NameSlots(const Gpu& gpu, const std::string& stem, int slots,
                                   Sharing sharing) {
  std::vector<std::string> ids;
  ids.reserve(slots);
  for (int slot = 0; slot < slots; ++slot) ids.push_back(fmt::format("{}#{}", stem, slot));
  if (gpu.is_partition() || !IsShared(gpu, sharing)) ids.front() = stem + "#" + gpu.compute_mode();
  return ids;
}

DeviceFacts FactsOf(const Gpu& gpu, int card_index) {
  return {.card_index = card_index,
          .render_index = gpu.render_minor,
          .simds_per_cu = gpu.cus > Cus{} ? static_cast<int>(gpu.simds / gpu.cus.count) : 0,
          .device_id = gpu.device_id == 0 ? "" : fmt::format("{:#06x}", gpu.device_id),
          .driver_version = gpu.driver_version,
          .family = FamilyName(gpu.family),
          .pcie_root = gpu.pcie_root,
          .driver_src_version = gpu.driver_src_version,
          .memory_mode = gpu.memory_mode,
          .product_name = gpu.board_name,
          .gfx_version = gpu.gfx_version};
}

OfferedDevice Offer(const Verdict& verdict, const Inventory& offered, const OfferOptions& options,
                    const AwaitedModes& awaited) {
  const Gpu& gpu = verdict.gpu;
  const MiB reserved = options.reserves_for_driver ? DriverReserveOn(gpu, options.node_memory)
                                                   : options.reserved_memory;
  const MiB memory = std::max(ToWholeMiB(gpu.memory) - reserved, MiB{});
  const std::string fault = !verdict.fault.empty() ? verdict.fault
                            : gpu.is_resetting     ? "it is resetting"
                            : memory == MiB{}      ? "all of its memory is reserved"
                                                   : "";
  const std::string resource = ResourceFor(gpu, options);
  const bool kubelet_places = options.mode == Mode::kExclusive || resource != names::kGpu;
  const std::string* const mode = Find(awaited, gpu.address);
  const bool draining = fault.empty() && mode != nullptr && *mode != gpu.compute_mode();
  Device card{.id = gpu.id,
              .index = gpu.card_minor.value_or(std::max(0, gpu.render_minor - kFirstRenderMinor)),
              .slots = kubelet_places ? 1 : CountSlots(gpu, options),
              .memory = memory,
              .cus = gpu.cus,
              .type = gpu.name,
              .numa_node = gpu.numa_node,
              .mode = gpu.partition_mode,
              .healthy = fault.empty() && !draining,
              .address = gpu.address,
              .cus_per_wgp = gpu.cus_per_wgp(),
              .cu_unit = gpu.cu_unit(),
              .compute_queues = gpu.compute_queues,
              .partition_profile = gpu.is_partition() ? gpu.profile().Text() : "",
              .is_apu = gpu.is_apu,
              .is_virtual_function = gpu.is_virtual_function,
              .draining = draining,
              .reserved_memory = ToWholeMiB(gpu.memory) - memory};
  card.facts = FactsOf(gpu, card.index);
  const bool cordoned = IsListed(card, options.cordoned);
  card.cordoned = cordoned && options.mode == Mode::kHami;
  const std::string stem = SlotStem(gpu, offered);
  return {
      .gpu = gpu,
      .info = card,
      .fault = fault,
      .slot_ids =
          kubelet_places ? std::vector{stem} : NameSlots(gpu, stem, card.slots, options.sharing),
      .resource = resource,
      // Slices' slots are mere counters. The draining pods still count against them.
      .takes_pods = kubelet_places ? card.healthy && !cordoned : fault.empty(),
      .registered = options.mode != Mode::kHami || !kubelet_places,
      .unreliable_memory = std::max(DriverReserveOn(gpu, options.node_memory) - reserved, MiB{})};
}

}  // namespace

Inventory MakeOffer(const std::vector<Verdict>& verdicts, const OfferOptions& options,
                    const AwaitedModes& awaited) {
  Inventory inventory;
  std::set<std::string> addresses;
  for (const Verdict& verdict : verdicts) {
    if (IsExcluded(verdict.gpu, options)) continue;
    inventory.push_back(Offer(verdict, inventory, options, awaited));
    addresses.insert(verdict.gpu.address);
  }
  for (OfferedDevice& device : inventory) {
    std::vector<std::string> peers = device.gpu.xgmi_peers;
    std::erase_if(peers, [&](const std::string& peer) { return !addresses.contains(peer); });
    device.info.xgmi_peers = AddressList(peers);
    device.info.facts.gpu_index =
        static_cast<int>(std::distance(addresses.begin(), addresses.find(device.gpu.address)));
  }
  return inventory;
}

bool IsExcluded(const Gpu& gpu, const OfferOptions& options) {
  return std::any_of(options.excluded.begin(), options.excluded.end(),
                     [&](const std::string& entry) { return Matches(entry, gpu); });
}

std::vector<std::string> ExplainIdleExclusions(const std::vector<Gpu>& gpus,
                                               const OfferOptions& options) {
  std::vector<std::string> warnings;
  for (const std::string& entry : options.excluded) {
    if (entry == "apu" ||
        std::any_of(gpus.begin(), gpus.end(), [&](const Gpu& gpu) { return Matches(entry, gpu); }))
      continue;
    warnings.push_back(fmt::format("exclude-gpus names {}, which this node does not have", entry));
  }
  return warnings;
}

bool AreSliceSlots(const std::vector<std::string>& slot_ids) {
  return FindIf(slot_ids, [](const std::string& id) { return StemOf(id) != id; }) != nullptr;
}

std::vector<Gpu> GpusOf(const Inventory& inventory) {
  std::vector<Gpu> gpus;
  gpus.reserve(inventory.size());
  for (const OfferedDevice& device : inventory) gpus.push_back(device.gpu);
  return gpus;
}

std::vector<Device> DevicesIn(const Inventory& inventory) {
  std::vector<Device> devices;
  devices.reserve(inventory.size());
  for (const OfferedDevice& device : inventory) devices.push_back(device.info);
  return devices;
}

std::vector<Device> RegisteredDevices(const Inventory& inventory) {
  std::vector<Device> cards;
  for (const OfferedDevice& device : inventory) {
    if (device.registered) cards.push_back(device.info);
  }
  return cards;
}

const OfferedDevice* FindById(const Inventory& inventory, const std::string& id) {
  for (const OfferedDevice& device : inventory) {
    if (device.info.id == id) return &device;
  }
  return nullptr;
}

const OfferedDevice* FindByAddress(const Inventory& inventory, const std::string& address) {
  return FindIf(inventory,
                [&](const OfferedDevice& device) { return device.gpu.address == address; });
}

const OfferedDevice* FindBySlot(const Inventory& inventory, const std::string& slot_id) {
  for (const OfferedDevice& device : inventory) {
    if (StemOf(device.slot_ids.front()) == StemOf(slot_id)) return &device;
  }
  return nullptr;
}

}  // namespace amvgpu
