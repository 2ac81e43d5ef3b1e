// The simulated cards and their partitions.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "sim/machine/dmem.h"
#include "sim/machine/models.h"
#include "sim/machine/power.h"

namespace amvgpu::sim {

// No driver has these majors, so an open that the simulator misses cannot reach a real GPU.
inline constexpr unsigned kKfdMajor = 4000;
inline constexpr unsigned kDrmMajor = 4001;
inline constexpr int kMaxCards = 16;
inline constexpr int kMaxGpus = 64;
inline constexpr int kMaxPlatformDevices = 64;  // for the partitions after each card's first
inline constexpr int kMaxDrmDevices = kMaxCards + kMaxPlatformDevices;
inline constexpr std::uint64_t kHostMemoryBytes = 512ULL << 30;
// VRAM of each card that the driver pins for its own use, and that it leaves for page tables.
inline constexpr std::uint64_t kPinnedBytes = 4 << 20;
inline constexpr std::uint64_t kPageTableBytes = 8 << 20;

// The two nodes of a DRM device.
struct Minors {
  int card;
  int render;
};

struct Faults {
  bool lost = false;
  bool resetting = false;
  bool hot = false;
  int uncorrectable_errors = 0;
  int corrected_errors = 0;
  int failed_pages = 0;
};

struct Card {
  const Model* model;
  int index;
  int bus;
  std::uint64_t unique_id;
  std::string compute_mode;  // "SPX", "CPX", ...; empty if the model has none
  std::string memory_mode = "NPS1";
  std::string next_memory_mode;  // what a reload of the driver brings
  std::vector<Minors> minors;    // of the PCI device, then of the platform devices that got one
  int busy_percent = 0;
  Faults faults;
  Power power;
  std::array<std::uint64_t, 4> region_used{};  // VRAM, by the regions of the memory mode
  std::uint64_t gtt_used = 0;

  std::string address() const;
  int regions() const { return memory_mode.back() - '0'; }
  std::uint64_t memory() const { return model->memory_mib << 20; }
  std::uint64_t used() const;
};

// What KFD calls a GPU: a whole card, or one partition of it.
struct Gpu {
  Card* card;
  int partition;
  int partitions;  // of its card
  std::uint32_t id;
  std::uint64_t unique_id;
  int render_minor;
  std::uint64_t memory;
  Dmem* dmem;                          // null for an APU, whose memory is not in its region
  std::uint64_t used = 0;              // can exceed `memory`, to which only KFD holds a partition
  std::uint64_t kfd_used = 0;          // by buffers that KFD has allocated
  std::uint64_t kfd_used_rounded = 0;  // with each of those rounded up, as for AVAILABLE_MEMORY
  bool retired = false;                // by a change of mode

  bool present() const { return !retired && !card->faults.lost; }
  int region() const { return partition * card->regions() / partitions; }
  int cus() const { return card->model->cus / partitions; }
  int xccs() const { return card->model->xccs / partitions; }
};

struct Kernel {
  // Linux 6.12: any KFD process blocks every switch, partitions share their card's unique id, the
  // memory mode cannot be written, reading a sensor wakes a card, and a process has one context.
  bool is_old = false;
  int drm_minors = kMaxDrmDevices;  // a partition that gets none is left out of KFD
};

// Deques, because others keep pointers to the elements.
struct Machine {
  // Each spec is MODEL[:COUNT[:PARTITION_MODE]], or "none". Throws std::invalid_argument with the
  // fix.
  Machine(const std::vector<std::string>& specs, Kernel settings, int machine_number = 1);
  Machine(const Machine&) = delete;

  // Null for an unknown or lost GPU.
  Gpu* FindById(std::uint32_t id);
  // Every card node gives its card's first GPU.
  Gpu* FindByMinor(unsigned minor);
  Card* FindCard(const std::string& address);

  // What KFD does not hand out of the GPU's memory.
  std::uint64_t KeptBackOn(const Gpu& gpu) const;

  // Replaces the card's GPUs with those of `mode`, at the end of KFD's list.
  void Divide(Card& card, const std::string& mode);
  // As unloading and loading amdgpu does. With `reversed`, the cards are probed in reverse order.
  void Reload(bool reversed);

  const Kernel kernel;
  const int number;  // is part of its cards' unique ids
  std::deque<Card> cards;
  std::deque<Gpu> gpus;
  bool populates_save_areas = false;  // as the kernel does, but it is slow
  Dmem dmem;                          // limits nothing until it is mounted and written to
};

// Those that the card's memory mode allows.
std::vector<std::string> ComputeModesOf(const Card& card);
std::vector<std::string> MemoryModesOf(const Card& card);

}  // namespace amvgpu::sim
