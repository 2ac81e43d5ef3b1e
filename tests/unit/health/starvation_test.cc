#include "hardware/starvation.h"

#include "base/files.h"
#include "hardware/drm.h"
#include "health/liveness.h"
#include "tests/unit/shortage.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

TEST(Starvation, IsManyRunnableThreadsOrStalledMemoryAndNotAHighAverage) {
  const auto pressure = [](const char* full) {
    return fmt::format("some avg10=55.00 avg60=0.00 total=1\nfull avg10={} avg60=0.00", full);
  };
  EXPECT_TRUE(ShowsStarvation("0.10 0.10 0.10 85/900 77", "", 2));
  EXPECT_FALSE(ShowsStarvation("0.10 0.10 0.10 85/900 77", "", 64));
  EXPECT_FALSE(ShowsStarvation("90.00 90.00 90.00 3/900 77", pressure("9.99"), 2));
  EXPECT_TRUE(ShowsStarvation("0.10 0.10 0.10 1/900 77", pressure("31.20"), 2));
  EXPECT_FALSE(ShowsStarvation("", "", 2));
}

// The card's fault after one good probe and then many with this outcome.
std::string FaultAfterProbes(const Status& outcome) {
  Liveness liveness;
  liveness.RecordScan({Mi300x(0)});
  liveness.RecordProbe("gpu0", OkStatus());
  for (int i = 0; i < 100; ++i) liveness.RecordProbe("gpu0", outcome);
  return liveness.Verdicts().front().fault;
}

TEST(Starvation, ExcusesALateProbeButNotOneThatHangsForGood) {
  const auto fault = [](std::optional<Duration> hangs_for, bool is_starved) {
    return FaultAfterProbes(ExplainSilence("renderD128", hangs_for, is_starved));
  };
  EXPECT_EQ(fault(std::chrono::seconds(3), false), "renderD128 hangs");
  EXPECT_EQ(fault(std::chrono::seconds(100), true), "");
  EXPECT_EQ(fault(kLongestStarvedProbe, true), "renderD128 hangs");
  EXPECT_EQ(fault(std::nullopt, false), "");
}

TEST(Starvation, DoesNotEndAFault) {
  Liveness liveness;
  liveness.RecordScan({Mi300x(0)});
  liveness.RecordProbe("gpu0", Unavailable("no answer"));
  liveness.RecordProbe("gpu0", ExplainSilence("renderD128", std::nullopt, true));
  EXPECT_EQ(liveness.Verdicts().front().fault, "no answer");
}

TEST(Starvation, OfFileDescriptorsIsNoFaultAndIsNoticedInAListing) {
  const TemporaryFolder dev;
  RenderNodeProber prober(dev.path(), /*in_full=*/false);
  EXPECT_THAT(FaultAfterProbes(prober.Probe({Mi300x(0)}).front().status()),
              HasSubstr("No such file"));
  const ShortageWatch shortage;
  EXPECT_THAT(ListFolder(dev.path() + "/missing"), IsEmpty());
  EXPECT_FALSE(shortage.happened());
  Status starved;
  {
    const LoweredLimit descriptors(RLIMIT_NOFILE, 0);
    starved = prober.Probe({Mi300x(0)}).front().status();
    ListFolder(dev.path());
  }
  EXPECT_EQ(FaultAfterProbes(starved), "");
  EXPECT_TRUE(shortage.happened());
}

}  // namespace
}  // namespace amvgpu
