#include "supervisor/crash_limit.h"

#include <gtest/gtest.h>

namespace amvgpu {
namespace {

TEST(CrashLimit, OnlyTheSixthCrashWithinAMinuteEndsTheContainer) {
  const auto restarts_of_ten = [](int seconds_apart) {
    CrashLimit limit;
    int restarts = 0;
    while (restarts < 10 &&
           limit.AllowsRestartAt(Deadline() + std::chrono::seconds(restarts * seconds_apart)))
      ++restarts;
    return restarts;
  };
  EXPECT_EQ(restarts_of_ten(12), 5);
  EXPECT_EQ(restarts_of_ten(13), 10);
}

}  // namespace
}  // namespace amvgpu
