#include "sim/machine/machine.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <sstream>
#include <stdexcept>

namespace amvgpu::sim {
namespace {

constexpr int kMostCards = 16;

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
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > kMostCards) {
    throw std::invalid_argument(
        fmt::format("the number of cards must be 1 to {}, not '{}'", kMostCards, text));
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
  const int partitions = CountPartitions(model, mode);
  if (index == kMostCards || static_cast<int>(machine.gpus.size()) + partitions > kMostGpus) {
    throw std::invalid_argument(
        fmt::format("at most {} cards and {} partitions can be simulated", kMostCards, kMostGpus));
  }
  Card& card = machine.cards.emplace_back(
      Card{.model = &model,
           .index = index,
           .bus = index + 1,
           .unique_id = model.is_apu() ? 0 : 0x51a0c0ffee000001 + (std::uint64_t{1} << 56) * index,
           .partition_mode = mode.empty() && model.xccs > 1 ? "SPX" : mode,
           .partitions = partitions});
  machine.dmem.AddRegion(card.address(), model.vram_bytes());
  for (int partition = 0; partition < partitions; ++partition) {
    const int number = static_cast<int>(machine.gpus.size());
    machine.gpus.push_back({.card = &card,
                            .partition = partition,
                            .id = 1000U + number,
                            .card_minor = number,
                            .render_minor = kFirstRenderMinor + number,
                            .memory = (model.memory_mib / partitions) << 20,
                            .dmem = model.is_apu() ? nullptr : &machine.dmem});
  }
}

}  // namespace

std::string Card::address() const { return fmt::format("0000:{:02x}:00.0", bus); }

Machine::Machine(const std::vector<std::string>& specs) {
  for (const std::string& spec : specs) {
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
}

Gpu* Machine::FindById(std::uint32_t id) {
  for (Gpu& gpu : gpus) {
    if (gpu.id == id && !gpu.card->lost) return &gpu;
  }
  return nullptr;
}

Gpu* Machine::FindByMinor(unsigned minor) {
  const int wanted = static_cast<int>(minor);
  for (Gpu& gpu : gpus) {
    if ((gpu.render_minor == wanted || gpu.card_minor == wanted) && !gpu.card->lost) return &gpu;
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
