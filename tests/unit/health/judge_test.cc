#include "health/judge.h"

#include "base/files.h"
#include "health/fault_file.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

Deadline At(int seconds) {
  return Deadline() + std::chrono::hours(1) + std::chrono::seconds(seconds);
}
Readings WithErrors(std::int64_t uncorrectable) {
  return {.errors = {{"umc", {uncorrectable, 1000}}}};
}
Readings AtCelsius(double celsius) { return {.temperatures = {{"junction", {celsius, 100}}}}; }

TEST(Judge, ACardThatKeepsFailingChangesItsVerdictEverLessOften) {
  Judge judge({}, 0);
  int changes = 0;
  bool was_healthy = true;
  for (int second = 0; second < 3600; ++second) {
    const bool is_healthy =
        judge.Decide({second % 30 == 0 ? "no answer" : ""}, At(second)).fault.empty();
    if (std::exchange(was_healthy, is_healthy) != is_healthy) ++changes;
  }
  EXPECT_EQ(changes, 7);  // after 5, 10 and 20 quiet seconds; it never has 40
  EXPECT_EQ(judge.Decide({}, At(3700)).fault, "");
}

TEST(Judge, OnlyHeatThatStaysIsAFaultAndNoReadingIsNone) {
  Judge judge({}, 0);
  for (const double celsius : {105, 105, 99, 105, 105}) judge.Read(AtCelsius(celsius));
  judge.Read({});
  EXPECT_EQ(judge.Decide({}, At(0)), CardHealth());
  judge.Read(AtCelsius(101));
  EXPECT_THAT(judge.Decide({}, At(1)).fault, HasSubstr("junction temperature"));
}

TEST(Judge, ClearingAcceptsTheErrorsSoFarUntilTheCounterStartsAgain) {
  Judge judge({}, /*threshold=*/1);
  const auto lasts_after = [&](std::int64_t errors) {
    judge.Read(WithErrors(errors));
    return judge.Decide({}, At(0)).lasting;
  };
  EXPECT_FALSE(lasts_after(1));
  EXPECT_TRUE(lasts_after(5));
  judge.Clear();
  EXPECT_FALSE(lasts_after(6));
  EXPECT_TRUE(lasts_after(2));
  EXPECT_TRUE(lasts_after(0));
}

TEST(Judge, OnlyARiseInFatalErrorsCounts) {
  Judge judge({}, 0);
  judge.Read({.fatal_errors = 2});
  EXPECT_FALSE(judge.Decide({}, At(0)).lasting);
  judge.Read({.fatal_errors = 3});
  EXPECT_TRUE(judge.Decide({}, At(0)).lasting);
}

TEST(Judge, AResetWhoseEndIsMissedIsLeftToTheProbes) {
  Judge judge({}, 0);
  judge.Hear(SmiEvent::kBeforeReset, At(0));
  EXPECT_NE(judge.Decide({}, At(50)).fault, "");
  EXPECT_EQ(judge.Decide({}, At(70)).fault, "");
}

TEST(Readings, ComeFromSysfsAsTheKernelWritesThem) {
  const TemporaryFolder card;
  card.Write("ras/umc_err_count", "ue: 1\nce: 2\nde: 3\n");
  card.Write("ras/gfx_err_count", "Query currently inaccessible\n");
  card.Write("ras/event_state",
             "current seqno: 4\nFatal Error: count:2, last_seqno:3\nPoison Creation: count:0, "
             "last_seqno:0\n");
  card.Write("ras/gpu_vram_bad_pages",
             "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P\n");
  card.Write("hwmon/hwmon4/power1_average", "15000000\n");
  const Readings readings = CompleteFromSysfs({}, ListReadingFiles(card.path()));
  ASSERT_EQ(readings.errors.size(), 1);
  EXPECT_EQ(readings.errors.at("umc").deferred, 3);
  EXPECT_EQ(readings.fatal_errors, 2);
  EXPECT_EQ(readings.bad_pages.value_or(Readings::BadPages()).pending, 1);
  EXPECT_EQ(readings.watts, 15);
  EXPECT_EQ(readings.busy_percent, std::nullopt);
}

TEST(FaultFile, Version1OpensAndARebootForgetsOnlyTheDriversCounters) {
  const TemporaryFolder state;
  const std::string path = state.Write(
      "health.json",
      R"({"version":1,"bootId":"b1","cards":{"c6":{"fault":"worn","accepted":{"umc":3,"pages":1}}}})");
  const FaultRecords records = LoadFaults(path, "b1");
  EXPECT_EQ(records, (FaultRecords{{"c6", {"worn", {{"umc", 3}, {"pages", 1}}}}}));
  ASSERT_EQ(Outcome(SaveFaults(path, "b1", records)), "ok");
  EXPECT_EQ(LoadFaults(path, "b2"), (FaultRecords{{"c6", {"worn", {{"pages", 1}}}}}));
}

TEST(FaultFile, ALostOneIsWrittenAgainButAnotherInstancesIsLeftAlone) {
  const TemporaryFolder state;
  const std::string path = state.path() + "/gone/health.json";
  const FaultRecords cleared = {{"c6", {"", {{"umc", 3}}}}};
  ASSERT_EQ(Outcome(RestoreFaults(path, "b1", cleared)), "ok");
  ASSERT_EQ(Outcome(RestoreFaults(path, "b1", {{"c6", {"worn", {}}}})), "ok");
  EXPECT_EQ(LoadFaults(path, "b1"), cleared);
}

TEST(FaultFile, OutlivesAnUninstallOnlyWithAFaultOrAnAcceptedCount) {
  const TemporaryFolder state;
  const std::string path = state.path() + "/health.json";
  const auto is_kept = [&](const FaultRecord& record) {
    EXPECT_EQ(Outcome(SaveFaults(path, "b1", {{"c6", record}})), "ok");
    return HoldsFaultHistory(path);
  };
  EXPECT_FALSE(HoldsFaultHistory(path));
  EXPECT_FALSE(is_kept({"", {{"fatal", 0}}}));
  EXPECT_TRUE(is_kept({"", {{"umc", 1}}}));
  EXPECT_TRUE(is_kept({"worn", {}}));
}

TEST(FaultFile, OneThatCannotBeReadIsKeptAside) {
  const TemporaryFolder state;
  const std::string path = state.Write("health.json", R"({"version":1,"car)");
  EXPECT_THAT(LoadFaults(path, ""), IsEmpty());
  EXPECT_TRUE(Exists(path + ".unread"));
}

}  // namespace
}  // namespace amvgpu
