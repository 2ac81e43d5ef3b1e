// The limits of this process's container.
#pragma once

#include <cstdint>
#include <string_view>

#include "hook/libamvgpu/formats.h"

namespace amvgpu::hook {

inline constexpr std::uint64_t kMiB = 1 << 20;
inline constexpr std::uint64_t kLargestLimit =
    (std::uint64_t{4} << 40) - kMiB;  // the ledger's range

struct CuMask {
  static constexpr unsigned kBits = 1024;  // the most that KFD reads
  std::uint32_t words[kBits / 32];

  void Add(std::uint64_t cu) { words[cu / 32] |= 1U << cu % 32; }
  bool Has(std::uint64_t cu) const { return (words[cu / 32] >> cu % 32 & 1) != 0; }
  bool IsEmpty() const;
  int Count() const;
  bool operator==(const CuMask&) const = default;
  // Adds a list such as "0-7,16". False if it is malformed or passes kBits.
  bool AddList(std::string_view list);
};

struct Slice {
  std::uint64_t gpu_id;
  std::uint64_t render_minor;
  std::uint64_t memory;  // in bytes; 0 means no limit
  std::uint64_t total;   // what programs are shown, if it is more than `memory`
  CuMask cus;            // empty means no mask
  std::uint64_t xccs;    // CU n lies on XCC n mod this; 0 counts as 1
  std::uint64_t group;   // how many adjacent CUs a mask must enable together; 0 counts as 1
  bool holds_save_areas;
};

struct Slices {
  int count;
  bool others_forbidden;
  bool is_from_plugin;     // the limits file is a read-only mount
  std::uint64_t live_sum;  // of the limits file as it was read; 0 if it never changes
  Slice list[kMaxGpus];
  char ledger_path[512];
};

// Fills zeroed `slices` from the limits file, or without one from the environment. Logs the
// reason and returns false if a limit is malformed.
bool LoadSlices(Slices& slices);

// Whether this value of HSA_CU_MASK only repeats the slices' masks, as the plugin's does.
bool RepeatsMasks(std::string_view variable, const Slices& slices);

inline constexpr size_t kLongestLimitsFile = 256 << 10;

// The sum that the start of a limits file states, or 0.
std::uint64_t StatedLiveSum(std::string_view text);
// Whether the text is all of one write of the plugin.
bool IsWhole(std::string_view text);

// The two halves of LoadSlices.
bool ParseLimitsFile(std::string_view text, Slices& slices);
bool ReadEnvironment(Slices& slices);

}  // namespace amvgpu::hook
