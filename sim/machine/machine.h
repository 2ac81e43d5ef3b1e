// The simulated cards and their partitions.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "sim/machine/dmem.h"
#include "sim/machine/models.h"

namespace amvgpu::sim {

// No driver has these majors, so an open that the simulator misses cannot reach a real GPU.
inline constexpr unsigned kKfdMajor = 4000;
inline constexpr unsigned kDrmMajor = 4001;
inline constexpr int kFirstRenderMinor = 128;
inline constexpr int kMostGpus = 64;

struct Card {
  const Model* model;
  int index;
  int bus;
  std::uint64_t unique_id;
  std::string partition_mode;  // "SPX", "CPX", ...; empty if the model has none
  int partitions;

  bool lost = false;
  bool resetting = false;
  int uncorrectable_errors = 0;

  std::string address() const;
};

// What KFD calls a GPU: a whole card, or one partition of it.
struct Gpu {
  Card* card;
  int partition;
  std::uint32_t id;
  int card_minor;
  int render_minor;
  std::uint64_t memory;
  Dmem* dmem;  // null for an APU, whose memory is not in its region
  std::uint64_t used = 0;

  int cus() const { return card->model->cus / card->partitions; }
  int xccs() const { return card->model->xccs / card->partitions; }
};

// Deques, because others keep pointers to the elements.
struct Machine {
  // Each spec is MODEL[:COUNT[:PARTITION_MODE]]. Throws std::invalid_argument with the fix.
  explicit Machine(const std::vector<std::string>& specs);
  Machine(const Machine&) = delete;

  // Null for an unknown or lost GPU.
  Gpu* FindById(std::uint32_t id);
  Gpu* FindByMinor(unsigned minor);
  Card* FindCard(const std::string& address);

  std::deque<Card> cards;
  std::deque<Gpu> gpus;
  Dmem dmem;  // limits nothing until it is mounted and written to
};

}  // namespace amvgpu::sim
