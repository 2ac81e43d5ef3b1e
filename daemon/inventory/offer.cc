#include "daemon/inventory/offer.h"

#include <algorithm>
#include <cctype>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr int kFirstRenderMinor = 128;

// In `pattern`, "h" stands for a hexadecimal digit.
bool HasShape(std::string_view text, std::string_view pattern) {
  return std::equal(
      text.begin(), text.end(), pattern.begin(), pattern.end(), [](char c, char shape) {
        return shape == 'h' ? std::isxdigit(static_cast<unsigned char>(c)) != 0 : c == shape;
      });
}

bool Matches(const std::string& exclusion, const Gpu& gpu) {
  return exclusion == gpu.address || exclusion == ToLower(gpu.id) ||
         (exclusion == "apu" && gpu.is_apu) ||
         (gpu.card_minor && exclusion == fmt::format("card{}", *gpu.card_minor));
}

// KFD time-slices processes once their queues outnumber the hardware's, and gfx12 has only four.
int CountSlots(const Gpu& gpu, const OfferOptions& options) {
  if (options.mode == Mode::kExclusive || gpu.is_partition()) return 1;
  if (options.split_count > 0) return options.split_count;
  return gpu.gfx_version >= 120000 ? 2 : 10;
}

// `offered` are the GPUs before it: only the first at an address goes by the address alone.
std::string SlotStem(const Gpu& gpu, const Inventory& offered) {
  if (!gpu.platform_device.empty()) return gpu.platform_device;
  const bool is_first = gpu.partition == 0 && FindBySlot(offered, gpu.address) == nullptr;
  return is_first ? gpu.address : fmt::format("{}-renderD{}", gpu.address, gpu.render_minor);
}

std::string_view StemOf(std::string_view slot_id) { return slot_id.substr(0, slot_id.find('#')); }

std::vector<std::string> SlotIds(const Gpu& gpu, const std::string& stem, int slots, Mode mode) {
  if (mode == Mode::kExclusive) return {stem};
  if (gpu.is_partition()) return {stem + "#" + gpu.partition_mode};
  std::vector<std::string> ids;
  ids.reserve(slots);
  for (int slot = 0; slot < slots; ++slot) ids.push_back(fmt::format("{}#{}", stem, slot));
  return ids;
}

Device Offer(const Verdict& verdict, const Inventory& offered, const OfferOptions& options) {
  const Gpu& gpu = verdict.gpu;
  const MiB memory = std::max(ToWholeMiB(gpu.memory) - options.reserved_memory, MiB{});
  const std::string fault =
      verdict.fault.empty() && memory == MiB{} ? "all of its memory is reserved" : verdict.fault;
  const bool has_profile = gpu.is_partition() && !gpu.memory_mode.empty();
  const Card card{
      .id = gpu.id,
      .index = gpu.card_minor.value_or(std::max(0, gpu.render_minor - kFirstRenderMinor)),
      .slots = CountSlots(gpu, options),
      .memory = memory,
      .cus = gpu.cus,
      .type = gpu.name,
      .numa_node = gpu.numa_node,
      .mode = gpu.partition_mode,
      .healthy = fault.empty(),
      .address = gpu.address,
      .cus_per_wgp = gpu.cus_per_wgp(),
      .cu_unit = gpu.cu_unit(),
      .compute_queues = gpu.compute_queues,
      .xgmi_peers = gpu.xgmi_peers,
      .partition_profile = has_profile ? gpu.partition_mode + "_" + gpu.memory_mode : "",
      .is_apu = gpu.is_apu,
      .is_virtual_function = gpu.is_virtual_function};
  return {gpu, card, fault, SlotIds(gpu, SlotStem(gpu, offered), card.slots, options.mode)};
}

}  // namespace

Inventory MakeOffer(const std::vector<Verdict>& verdicts, const OfferOptions& options) {
  Inventory inventory;
  std::vector<std::string> addresses;
  for (const Verdict& verdict : verdicts) {
    if (IsExcluded(verdict.gpu, options)) continue;
    inventory.push_back(Offer(verdict, inventory, options));
    addresses.push_back(verdict.gpu.address);
  }
  for (Device& device : inventory) {
    std::erase_if(device.card.xgmi_peers,
                  [&](const std::string& peer) { return !Contains(addresses, peer); });
  }
  return inventory;
}

StatusOr<std::string> NormalizeExclusion(const std::string& entry) {
  std::string text = ToLower(entry);
  if (HasShape(text, "hh:hh.h")) return "0000:" + text;
  const bool is_card = text.starts_with("card") && ParseNumber<unsigned>(text.substr(4));
  const bool is_id = text.starts_with("gpu-") ||
                     HasShape(text.substr(0, 36), "hhhhhhhh-hhhh-hhhh-hhhh-hhhhhhhhhhhh");
  if (HasShape(text, "hhhh:hh:hh.h") || is_card || is_id || text == "apu") return text;
  return Invalid(
      "{} is none of: a PCI address such as 0000:83:00.0, cardN, an id from `amvgpud inspect`, apu",
      Quote(entry));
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

std::vector<Card> CardsOf(const Inventory& inventory) {
  std::vector<Card> cards;
  for (const Device& device : inventory) cards.push_back(device.card);
  return cards;
}

const Device* FindById(const Inventory& inventory, const std::string& id) {
  for (const Device& device : inventory) {
    if (device.card.id == id) return &device;
  }
  return nullptr;
}

const Device* FindBySlot(const Inventory& inventory, const std::string& slot_id) {
  for (const Device& device : inventory) {
    if (StemOf(device.slot_ids.front()) == StemOf(slot_id)) return &device;
  }
  return nullptr;
}

}  // namespace amvgpu
