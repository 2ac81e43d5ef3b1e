#include "base/worker.h"

#include <array>
#include <atomic>
#include <future>

#include "tests/unit/support.h"

namespace amvgpu {
namespace {

TEST(Worker, AWakeWaitsOutTheShortestRestAndIsNotLost) {
  constexpr Duration kShortestRest{30};
  std::array<std::promise<Deadline>, 2> runs;
  size_t next = 0;
  Worker worker;
  worker.Start(
      [&](const std::stop_token&) {
        if (next == 0) worker.Wake();
        runs.at(next++).set_value(Clock::now());
        return std::chrono::hours(1);
      },
      kShortestRest);
  const Deadline first = runs[0].get_future().get();
  EXPECT_GE(runs[1].get_future().get() - first, kShortestRest);
}

TEST(Worker, StopsInItsShortestRest) {
  std::atomic<int> runs = 0;
  Worker worker;
  worker.Start(
      [&](const std::stop_token&) {
        worker.Wake();
        ++runs;
        runs.notify_one();
        return std::chrono::hours(1);
      },
      std::chrono::hours(1));
  runs.wait(0);
  worker.Stop();
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace amvgpu
