// The week of work that the packing benchmark replays. docs/performance.md states the mix.
#pragma once

#include <cstdint>
#include <vector>

namespace amvgpu::packing {

inline constexpr int kNodes = 4;
inline constexpr int kCardsPerNode = 8;
inline constexpr int kCardMiB = 196'608;
inline constexpr int kMinutesInWeek = 7 * 24 * 60;

enum class Kind : std::uint8_t { kNotebook, kServing, kTraining };

// A time of computing, and the pause that follows it.
struct Period {
  int minutes;
  int mib;  // that it needs of each card
  int pause_minutes = 0;
};

struct Job {
  Kind kind;
  int arrival;  // in minutes
  int cards = 1;
  int percent;  // of each card's CUs
  std::vector<Period> periods;
};

// By arrival. It is the same on every machine.
std::vector<Job> DrawWeek(std::uint32_t seed);

}  // namespace amvgpu::packing
