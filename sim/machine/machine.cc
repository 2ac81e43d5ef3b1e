#include "sim/machine/machine.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace amvgpu::sim {
namespace {

const Model& ParseModel(const std::string& name) {
  std::string names;
  for (const Model& model : Models()) {
    if (model.name == name) return model;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", model.name);
  }
  throw std::invalid_argument(fmt::format("unknown GPU model '{}'; use one of {}", name, names));
}

int ParseCount(const std::string& text) {
  int count = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > kMaxCards) {
    throw std::invalid_argument(
        fmt::format("the number of cards must be 1 to {}, not '{}'", kMaxCards, text));
  }
  return count;
}

int CountPartitions(const Model& model, const std::string& mode) {
  if (mode.empty()) return 1;
  if (model.xccs == 1) throw std::invalid_argument(fmt::format("{} has no partitions", model.name));
  if (mode == "SPX") return 1;
  if (mode == "DPX") return 2;
  if (mode == "QPX") return 4;
  if (mode == "CPX") return model.xccs;
  throw std::invalid_argument(
      fmt::format("unknown partition mode '{}'; use spx, dpx, qpx or cpx", mode));
}

void AddCard(Machine& machine, const Model& model, const std::string& mode) {
  const int index = static_cast<int>(machine.cards.size());
  int partitions = CountPartitions(model, mode);
  for (const Card& card : machine.cards)
    partitions += CountPartitions(*card.model, card.compute_mode);
  if (index == kMaxCards || partitions > kMaxGpus) {
    throw std::invalid_argument(
        fmt::format("at most {} cards and {} partitions can be simulated", kMaxCards, kMaxGpus));
  }
  const Card& card = machine.cards.emplace_back(
      Card{.model = &model,
           .index = index,
           .bus = index + 1,
           .unique_id = model.is_apu() ? 0
                                       : 0x51a0c0ffee000001 + (std::uint64_t{1} << 56) * index +
                                             (std::uint64_t{1} << 16) * (machine.number - 1),
           .compute_mode = mode.empty() && model.xccs > 1 ? "SPX" : mode,
           .power = {.may_sleep = model.can_sleep()}});
  machine.dmem.AddRegion(card.address(), model.vram_bytes());
}

// After the first 64 devices, both kinds of node share the numbers from 192 on.
Minors MinorsOf(int device) {
  constexpr int kOrdinary = 64;
  if (device < kOrdinary) return {.card = device, .render = 128 + device};
  const int render = 192 + 2 * (device - kOrdinary);
  return {.card = render + 1, .render = render};
}

// Each card gets a minor first. A card that can be divided has its platform devices in every mode.
void Probe(Machine& machine, const std::vector<Card*>& order) {
  int device = 0;
  for (Card* card : order) card->minors = {MinorsOf(device++)};
  const int end = std::min(machine.kernel.drm_minors, device + kMaxPlatformDevices);
  for (Card* card : order) {
    while (std::ssize(card->minors) < card->model->xccs && device < end)
      card->minors.push_back(MinorsOf(device++));
  }
  for (Card* card : order) machine.Divide(*card, card->compute_mode);
}

}  // namespace

std::string Card::address() const { return fmt::format("0000:{:02x}:00.0", bus); }

std::uint64_t Card::used() const {
  return std::accumulate(region_used.begin(), region_used.end(), std::uint64_t{0});
}

Machine::Machine(const std::vector<std::string>& specs, Kernel settings, int machine_number)
    : kernel(settings), number(machine_number) {
  for (const std::string& spec : specs) {
    if (spec == "none") continue;
    std::istringstream fields(spec);
    std::string name;
    std::string count = "1";
    std::string mode;
    std::getline(fields, name, ':');
    if (!fields.eof()) std::getline(fields, count, ':');
    std::getline(fields, mode);
    for (char& c : name) c = static_cast<char>(std::tolower(c));
    for (char& c : mode) c = static_cast<char>(std::toupper(c));
    const Model& model = ParseModel(name);
    for (int left = ParseCount(count); left > 0; --left) AddCard(*this, model, mode);
  }
  std::vector<Card*> order;
  order.reserve(cards.size());
  for (Card& card : cards) order.push_back(&card);
  Probe(*this, order);
}

// Each partition keeps back page tables for all of the machine's memory.
std::uint64_t Machine::KeptBackOn(const Gpu& gpu) const {
  const Model& model = *gpu.card->model;
  if (model.is_apu()) return 0;
  std::uint64_t all_memory = kHostMemoryBytes;
  for (const Card& card : cards) all_memory += card.model->vram_bytes();
  const std::uint64_t page_tables = std::max(all_memory >> 14, kPageTableBytes);
  const std::uint64_t for_bad_pages = model.is_instinct() && !model.has_cu_pairs() ? 16 << 20 : 0;
  return page_tables + for_bad_pages + kPinnedBytes;
}

void Machine::Divide(Card& card, const std::string& mode) {
  for (Gpu& gpu : gpus) gpu.retired = gpu.retired || gpu.card == &card;
  card.compute_mode = mode;
  const int partitions = CountPartitions(*card.model, mode);
  const bool has_own_ids = partitions > 1 && !kernel.is_old;
  for (int i = 0; i < partitions && i < std::ssize(card.minors); ++i) {
    gpus.push_back({.card = &card,
                    .partition = i,
                    .partitions = partitions,
                    .id = 1000 + static_cast<std::uint32_t>(gpus.size()),
                    .unique_id = card.unique_id + (has_own_ids ? (i + 1) << 8 : 0),
                    .render_minor = card.minors[i].render,
                    .memory = (card.model->memory_mib / partitions) << 20,
                    .dmem = card.model->is_apu() ? nullptr : &dmem});
  }
}

void Machine::Reload(bool reversed) {
  std::vector<Card*> order;
  for (Card& card : cards) {
    order.insert(reversed ? order.begin() : order.end(), &card);
    card.faults = {.failed_pages = card.faults.failed_pages};  // the card itself stores those
    if (!card.next_memory_mode.empty()) card.memory_mode = std::exchange(card.next_memory_mode, "");
    if (card.compute_mode.empty()) continue;
    card.compute_mode = card.memory_mode == "NPS4"   ? "CPX"
                        : card.memory_mode == "NPS2" ? "DPX"
                                                     : "SPX";
  }
  Probe(*this, order);
}

std::vector<std::string> ComputeModesOf(const Card& card) {
  if (card.memory_mode == "NPS4") return {"QPX", "CPX"};
  if (card.memory_mode == "NPS2") return {"DPX", "QPX", "CPX"};
  return {"SPX", "DPX", "QPX", "CPX"};
}

std::vector<std::string> MemoryModesOf(const Card& card) {
  return {"NPS1", card.model->gfx_version == 90500 ? "NPS2" : "NPS4"};
}

Gpu* Machine::FindById(std::uint32_t id) {
  for (Gpu& gpu : gpus) {
    if (gpu.id == id && gpu.present()) return &gpu;
  }
  return nullptr;
}

Gpu* Machine::FindByMinor(unsigned minor) {
  const int wanted = static_cast<int>(minor);
  for (Gpu& gpu : gpus) {
    const std::vector<Minors>& minors = gpu.card->minors;
    const bool is_card_node = std::any_of(
        minors.begin(), minors.end(), [&](const Minors& nodes) { return nodes.card == wanted; });
    if ((gpu.render_minor == wanted || is_card_node) && gpu.present()) return &gpu;
  }
  return nullptr;
}

Card* Machine::FindCard(const std::string& address) {
  for (Card& card : cards) {
    if (card.address() == address || card.address() == "0000:" + address) return &card;
  }
  return nullptr;
}

}  // namespace amvgpu::sim
