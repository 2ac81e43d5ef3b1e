#include "health/sleep.h"

#include "hardware/readings.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

constexpr Duration kIdleTimer{5000};

struct Course {
  int touches = 0;
  int seconds_asleep = 0;
};

// A minute of a card whose idle timer restarts at every touch, and which a user keeps awake first.
Course FollowACard(int used_for_seconds) {
  const Deadline start = Deadline() + std::chrono::hours(1);
  Course course;
  Deadline last_busy = start;
  Deadline last_touched;
  for (int second = 0; second < 60; ++second) {
    const Deadline now = start + std::chrono::seconds(second);
    if (second < used_for_seconds) last_busy = now;
    const PowerState power{now >= last_busy + kIdleTimer, kIdleTimer};
    if (power.is_asleep) ++course.seconds_asleep;
    if (!MayTouchIdleCard(power, last_touched, now)) continue;
    ++course.touches;
    last_busy = last_touched = now;
  }
  return course;
}

TEST(Sleep, AnIdleCardIsCheckedOnceAndThenSleeps) {
  EXPECT_EQ(FollowACard(0).touches, 1);
  EXPECT_EQ(FollowACard(0).seconds_asleep, 55);
}

TEST(Sleep, ACardThatSomethingElseKeepsAwakeIsCheckedUntilItIsIdle) {
  EXPECT_EQ(FollowACard(60).touches, 9);
  for (int used = 1; used < 30; ++used)
    EXPECT_GE(FollowACard(used).seconds_asleep, 60 - used - 10) << used;
}

TEST(Sleep, OnlyACardUnderAutomaticControlIsLeftAlone) {
  const TemporaryFolder card;
  const auto may_touch_again = [&](const char* status, const char* control, const char* delay) {
    card.Write("power/runtime_status", status);
    card.Write("power/control", control);
    card.Write("power/autosuspend_delay_ms", delay);
    const Deadline touched = Clock::now();
    return MayTouchIdleCard(ReadPowerState(card.path()), touched, touched + Duration(8000));
  };
  EXPECT_FALSE(may_touch_again("suspended\n", "auto\n", "5000\n"));
  EXPECT_FALSE(may_touch_again("active\n", "auto\n", "30000\n"));
  EXPECT_TRUE(may_touch_again("active\n", "auto\n", "5000\n"));
  EXPECT_TRUE(may_touch_again("active\n", "auto\n", "-1\n"));
  EXPECT_TRUE(may_touch_again("active\n", "on\n", "30000\n"));
  EXPECT_TRUE(may_touch_again("error\n", "auto\n", "30000\n"));
  EXPECT_TRUE(may_touch_again("", "", ""));
}

TEST(Sleep, ASleepingCardKeepsItsErrorCountsAndHasNoSensorReadings) {
  const TemporaryFolder card;
  card.Write("mem_info_vram_used", "4096\n");
  const Readings readings = ReadWhileAsleep({.used_bytes = 1,
                                             .busy_percent = 80,
                                             .watts = 300,
                                             .temperatures = {{"edge", {70}}},
                                             .errors = {{"umc", {0, 3}}}},
                                            card.path());
  EXPECT_EQ(readings.used_bytes, 4096);
  EXPECT_EQ(readings.busy_percent, 0);
  EXPECT_FALSE(readings.watts);
  EXPECT_THAT(readings.temperatures, IsEmpty());
  EXPECT_EQ(readings.errors.at("umc").correctable, 3);
}

}  // namespace
}  // namespace amvgpu
