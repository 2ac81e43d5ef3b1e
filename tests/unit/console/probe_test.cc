#include "console/views/probe.h"

#include "api/names.h"
#include "base/collections.h"
#include "console/views/probe_checks.h"
#include "tests/unit/support.h"

namespace amvgpu::console {
namespace {

using enum ProbeCheck::Verdict;

// A quarter of an MI300X.
ProbedSlice QuarterSlice() {
  return {.memory = MiB{1024},
          .beyond_cap = MiB{1344},
          .cus = Cus{72},
          .device_cus = Cus{304},
          .cu_unit = 8};
}

// `log` has ";" for each end of a line.
ProbeCheck Checked(const char* name, std::string log, const ProbedSlice& slice = QuarterSlice()) {
  std::ranges::replace(log, ';', '\n');
  const std::vector<ProbeCheck> checks = CheckProbe(slice, ReadProbeLog("part machine\n" + log));
  return *FindBy(checks, &ProbeCheck::name, name);
}

struct ProbeCase {
  const char* log;
  ProbeCheck::Verdict verdict;
  const char* reason;
};

void ExpectVerdicts(const char* check, const std::string& start,
                    const std::vector<ProbeCase>& cases) {
  for (const auto& [log, verdict, reason] : cases) {
    const ProbeCheck result = Checked(check, start + ";" + log);
    EXPECT_EQ(result.verdict, verdict) << check << ": " << log;
    EXPECT_THAT(result.reason, HasSubstr(reason)) << check << ": " << log;
  }
}

TEST(CheckProbe, NothingPassesWithoutAMeasurement) {
  for (const char* log : {"", "part machine", "granted\nfree\n\xff\npart\npart gem\ngranted -1"}) {
    for (const ProbeCheck& check : CheckProbe(QuarterSlice(), ReadProbeLog(log))) {
      EXPECT_EQ(check.verdict, kUnknown) << check.name;
      EXPECT_FALSE(check.reason.empty() || check.expected.empty()) << check.name;
    }
  }
}

TEST(CheckProbe, HipMalloc) {
  ExpectVerdicts("memory", "part slice",
                 {{"total 1024;within granted;beyond refused", kPass, "holds"},
                  {"total 196592;within granted;beyond refused", kFail, "size"},
                  {"total 1024;within refused;beyond refused", kFail, "cannot be had"},
                  {"total 1024;within granted;beyond granted", kFail, "does not hold"}});
}

TEST(CheckProbe, EachOtherAllocator) {
  for (const char* name : {"async", "vmm", "gem", "export", "managed"}) {
    ExpectVerdicts(name, std::string("part ") + name,
                   {{"granted 1024;free 9000", kPass, "holds"},
                    {"amvgpu: out of memory on GPU 0;granted 960;free 9000", kPass, "holds"},
                    {"granted 1088;free 0", kFail, "does not hold"},
                    {"granted 0;free 9000", kUnknown, "too far below"},
                    {"granted 960;free 63", kUnknown, "too full"},
                    {"granted 960", kUnknown, "does not say"},
                    {"error the image's ROCm has no x", kUnknown, "has no x"},
                    {"", kUnknown, "ended before"}});
  }
}

TEST(CheckProbe, OnlyTheRuntimeMayTakeHalfOfTheSlice) {
  ExpectVerdicts("vmm", "part vmm", {{"granted 512;free 9000", kPass, "holds"}});
  ExpectVerdicts("export", "part export",
                 {{"granted 512;free 9000", kFail, "cannot be had"},
                  {"granted 512;free 63", kUnknown, "too full"}});
}

TEST(CheckProbe, SizesAndUses) {
  ExpectVerdicts("drm", "part drm;own 64;other 128",
                 {{"real 9000;size-a 1024;size-b 256;use-a 64;use-b 0", kPass, "slice"},
                  {"real 512;size-a 512;use-a 64", kPass, "slice"},
                  {"real 9000;size-a 1024;size-b 9000;use-a 64", kFail, "a size"},
                  {"real 9000;size-a 0;use-a 64", kFail, "a size"},
                  {"real 9000;size-a 1024;use-a 64;use-VIS 192", kFail, "a use"},
                  {"real 9000;size-a 1024;use-a 0", kFail, "a use"},
                  {"real 9000;size-a 1024;error a query fails", kUnknown, "a query fails"}});
  ExpectVerdicts("mount", "part mount",
                 {{"real 9000;size-total 1024", kPass, "slice"},
                  {"real 9000;size-total 9000", kFail, "a size"},
                  {"real 512;size-total 512", kUnknown, "no larger"}});
}

TEST(CheckProbe, Masks) {
  ExpectVerdicts("mask", "part slice",
                 {{"traced yes;queue 72;queue 72", kPass, "took"},
                  {"traced yes;queue 72;queue 0", kFail, "lacks"},
                  {"traced yes;queue 304", kFail, "lacks"},
                  {"traced yes", kFail, "lacks"},
                  {"traced no", kUnknown, "trace"}});
}

TEST(CheckProbe, HipCountsCusOrWgps) {
  ExpectVerdicts("cus", "part grid",
                 {{"multiprocessors 72;error no compiler", kPass, "for the slice"},
                  {"multiprocessors 304", kFail, "wrongly"},
                  {"multiprocessors 36", kFail, "wrongly"}});
  ProbedSlice rdna = QuarterSlice();
  rdna.cus_per_wgp = 2;
  EXPECT_EQ(Checked("cus", "part grid;multiprocessors 36", rdna).verdict, kPass);
  EXPECT_EQ(Checked("cus", "part grid;multiprocessors 72", rdna).verdict, kFail);
}

TEST(CheckProbe, CooperativeLaunch) {
  ExpectVerdicts("grid", "part grid",
                 {{"fitting 576;oversized refused", kPass, "cannot hang"},
                  {"fitting 576;oversized accepted", kFail, "would hang"},
                  {"fitting 0;oversized refused", kUnknown, "no block"},
                  {"fitting 576;error it fails with error 1", kUnknown, "error 1"}});
}

TEST(CheckProbe, TimedKernel) {
  ExpectVerdicts("timing", "part timing;fastest-us 50000;median-us 51000;part narrow",
                 {{"queue 32;fastest-us 112500;median-us 113000", kPass, "limits"},
                  {"queue 32;fastest-us 100000;median-us 100000", kPass, "limits"},
                  {"queue 32;fastest-us 50500;median-us 51000", kFail, "too little effect"},
                  {"queue 32;fastest-us 475000;median-us 476000", kFail, "more CUs"},
                  {"queue 32;fastest-us 112500;median-us 150000", kUnknown, "vary"},
                  {"queue 72;fastest-us 50000;median-us 50000", kUnknown, "no narrower"},
                  {"queue 0;fastest-us 112500;median-us 113000", kUnknown, "no narrower"},
                  {"error too few CUs", kUnknown, "too few CUs"}});
  ExpectVerdicts("timing", "part narrow;queue 32;fastest-us 2250;median-us 2250;part timing",
                 {{"fastest-us 1000;median-us 1000", kUnknown, "too short"},
                  {"error the kernel's result is wrong", kUnknown, "is wrong"}});
}

TEST(CheckProbe, Occupancy) {
  ExpectVerdicts("waves", "part timing",
                 {{"samples 100;occupancy 72", kPass, "stay"},
                  {"samples 1;occupancy 304", kFail, "more CUs"},
                  {"samples 100;occupancy 0", kFail, "misses"},
                  {"samples 2;occupancy 72", kUnknown, "few samples"},
                  {"error the kernel has no cu_occupancy", kUnknown, "no cu_occupancy"}});
  EXPECT_FALSE(Checked("waves", "part timing;samples 100;occupancy 0").is_limit);
}

TEST(CheckProbe, DmemCap) {
  ExpectVerdicts("dmem", "part cap",
                 {{"free 9000;within granted;beyond refused", kPass, "holds"},
                  {"free 9000;within granted;beyond granted", kFail, "does not hold"},
                  {"free 9000;within refused;beyond refused", kFail, "too low"},
                  {"free 500;within refused;beyond refused", kUnknown, "too full"},
                  {"free 1300;within granted;beyond refused", kUnknown, "too full"},
                  {"error ACQUIRE_VM fails", kUnknown, "ACQUIRE_VM"}});
  ProbedSlice uncapped = QuarterSlice();
  uncapped.beyond_cap = {};
  uncapped.no_cap = "the node has no dmem caps";
  EXPECT_EQ(Checked("dmem", "", uncapped).reason, uncapped.no_cap);
}

json::array ProbeReport(const std::string& log) {
  const ProbePlan plan{.card = {.id = "gpu0", .cus = Cus{304}}, .beyond_cap = MiB{1344}};
  const StringMap annotations = {{names::kAllocatedCus, R"({"gpu0": "0-71"})"},
                                 {names::kEnforcedBy, "hook,dmem"}};
  return AsArray(At(DoctorView(JudgeProbe(plan, log, annotations)), {"checks"}));
}

TEST(JudgeProbe, TheProbeOfTheLastReleaseKeepsItsResultsAndTheRestIsUnknown) {
  std::vector<std::string> passed;
  for (const json::value& check :
       ProbeReport("traced yes\nhip 6.3\nfree 960\ntotal 1024\nwithin granted\nbeyond refused\n"
                   "queue 72\nqueue 72\npart cap\nhip 6.3\nfree 196528\ntotal 196592\n"
                   "within granted\nbeyond refused\n")) {
    if (At(check, {"result"}) == "Ok") {
      passed.push_back(AsString(At(check, {"check"})));
      continue;
    }
    EXPECT_EQ(AsString(At(check, {"result"})), "Skipped");
    EXPECT_EQ(AsString(At(check, {"verdict"})), "unknown");
    EXPECT_THAT(AsString(At(check, {"reason"})), HasSubstr("too old"));
  }
  EXPECT_THAT(passed, ElementsAre("probe", "probe-memory", "probe-mask", "probe-dmem"));
}

TEST(JudgeProbe, AProbeThatCannotStartHipStillDescribesTheMachine) {
  const json::array checks =
      ProbeReport("part machine\nkernel 7.3.8\nkfd 1.23\ngfx 90402\npart slice\nerror no GPU\n");
  ASSERT_EQ(checks.size(), 1);
  EXPECT_EQ(AsString(At(checks[0], {"result"})), "Problem");
  EXPECT_THAT(
      ToText(At(checks[0], {"machine"})),
      testing::AllOf(HasSubstr(R"("kernel":"7.3.8")"), HasSubstr(R"("kfdInterface":"1.23")"),
                     HasSubstr(R"("gfxTargetVersion":90402)"),
                     HasSubstr(R"("enforcedBy":"hook,dmem")")));
  EXPECT_EQ(AsStrings(At(checks[0], {"log"})).back(), "error no GPU");
}

TEST(JudgeProbe, OnlyALimitThatFailsIsAProblem) {
  StringMap results;
  for (const json::value& check : ProbeReport(
           "beyond refused\npart gem\ngranted 1088\npart mount\nreal 9000\nsize-total 9000\n"))
    results[AsString(At(check, {"check"}))] =
        AsString(At(check, {"result"})) + " " + AsString(At(check, {"verdict"}));
  EXPECT_EQ(results["probe-gem"], "Problem fail");
  EXPECT_EQ(results["probe-mount"], "Warning fail");
}

}  // namespace
}  // namespace amvgpu::console
