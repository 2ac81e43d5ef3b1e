#include "bench/packing_week.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace amvgpu::packing {
namespace {

constexpr int kGiB = 1024;
constexpr int kHour = 60;
constexpr int kDay = 24 * kHour;

// The standard's distributions differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}

  int Below(int count) { return static_cast<int>(engine_() % count); }
  int OneOf(std::initializer_list<int> values) {
    return values.begin()[Below(static_cast<int>(values.size()))];
  }
  // Exponential, and at least ten minutes.
  int MinutesAround(int mean) {
    const double uniform = (Below(1'000'000) + 1) / 1e6;
    return std::max(10, static_cast<int>(-mean * std::log(uniform)));
  }

 private:
  std::mt19937 engine_;
};

// It is started in working hours, and left open for a day after its last use.
Job DrawNotebook(Dice& dice, int day) {
  Job job{.kind = Kind::kNotebook,
          .arrival = day * kDay + 8 * kHour + dice.Below(10 * kHour),
          .percent = 20};
  const int mib = dice.OneOf({8, 16, 24}) * kGiB;
  job.periods.resize(2 + dice.Below(5));
  for (Period& period : job.periods)
    period = {dice.MinutesAround(45), mib, dice.MinutesAround(2 * kHour)};
  if (dice.Below(10) < 3)
    job.periods[1 + dice.Below(static_cast<int>(job.periods.size()) - 1)].mib *= 4;
  job.periods.back().pause_minutes = kDay;
  return job;
}

Job DrawServing(Dice& dice, int arrival) {
  const int quarters = dice.OneOf({1, 1, 2});
  return {.kind = Kind::kServing,
          .arrival = arrival,
          .percent = 25 * quarters,
          .periods = {{dice.MinutesAround(2 * kDay), quarters * kCardMiB / 4}}};
}

Job DrawTraining(Dice& dice, int arrival) {
  return {.kind = Kind::kTraining,
          .arrival = arrival,
          .cards = dice.OneOf({1, 1, 1, 2, 2, 4, 8}),
          .percent = 100,
          .periods = {{dice.MinutesAround(6 * kHour), kCardMiB}}};
}

}  // namespace

std::vector<Job> DrawWeek(std::uint32_t seed) {
  Dice dice(seed);
  std::vector<Job> jobs;
  for (int day = 0; day < 7; ++day) {
    for (int i = 0; i < (day < 5 ? 40 : 8); ++i) jobs.push_back(DrawNotebook(dice, day));
    for (int i = 0; i < 10; ++i) jobs.push_back(DrawServing(dice, day * kDay + dice.Below(kDay)));
    for (int i = 0; i < 36; ++i) jobs.push_back(DrawTraining(dice, day * kDay + dice.Below(kDay)));
  }
  for (int i = 0; i < 20; ++i) jobs.push_back(DrawServing(dice, 0));
  for (int i = 0; i < 6; ++i) jobs.push_back(DrawTraining(dice, 0));
  std::ranges::stable_sort(jobs, {}, &Job::arrival);
  return jobs;
}

}  // namespace amvgpu::packing
