#include "daemon/reporting/reports.h"

#include "api/names.h"
#include "api/registration.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

Pod BoundByHami(const std::string& phase = "Pending") {
  Pod pod = MakePod("p", {Asking("main", 1, 1024, 10)});
  pod.annotations = BookingAnnotations("gpu0,AMD,1024,30:;", "n1", 5);
  pod.phase = phase;
  return pod;
}

Grant GrantOfSlice() {
  return {.containers = {{.name = "main", .cards = {{.id = "gpu0", .cus = CuRange(0, Cus{24})}}}}};
}

bool Releases(const std::string& lock, const Pod& pod, const Grants& grants = {}) {
  return ShouldReleaseLock({.annotations = {{names::kNodeLock, lock}}}, {pod}, grants);
}

TEST(Registration, IsWrittenOnlyWhenItDiffers) {
  const Inventory inventory = Offering({Mi300x(0)});
  const std::string current = RegistrationToWrite(inventory, nullptr).value();
  EXPECT_EQ(DecodeDevices(current).value(), RegisteredDevices(inventory));
  EXPECT_EQ(RegistrationToWrite(inventory, &current), std::nullopt);
  EXPECT_EQ(RegistrationToWrite({}, nullptr), std::nullopt);
}

TEST(Registration, WithNoGpuLeftItsCardsTurnUnhealthy) {
  const std::string before = EncodeDevices(RegisteredDevices(Offering({Mi300x(0)})));
  const std::string after = RegistrationToWrite({}, &before).value();
  EXPECT_THAT(DecodeDevices(after).value(), ElementsAre(testing::Field(&Device::healthy, false)));
  EXPECT_EQ(RegistrationToWrite({}, &after), std::nullopt);
}

TEST(PodReport, AGrantIsReportedOnce) {
  Pod pod = BoundByHami();
  const Grant grant = GrantOfSlice();
  const PodReport report = ReportFor(pod, &grant, "hook", 9);
  EXPECT_EQ(report.annotations, (StringMap{{names::kBindPhase, "success"},
                                           {names::kToAllocate, ";"},
                                           {names::kEnforcedBy, "hook"},
                                           {names::kAllocatedCus, R"({"gpu0":"0-23"})"}}));
  for (const auto& [key, value] : report.annotations) pod.annotations[key] = value;
  pod.labels = report.labels;
  EXPECT_TRUE(ReportFor(pod, &grant, "hook", 10).empty());
}

TEST(PodReport, APodThatKubeletRejectedHasFailedEvenWithAGrant) {
  Pod pod = BoundByHami("Failed");
  EXPECT_EQ(ReportFor(pod, nullptr, "hook", 9).annotations,
            (StringMap{{names::kBindPhase, "failed"}}));
  const Grant grant = GrantOfSlice();
  pod.reason = "OutOfcpu";
  EXPECT_EQ(ReportFor(pod, &grant, "hook", 9).annotations,
            (StringMap{{names::kBindPhase, "failed"}}));
  EXPECT_TRUE(ReportFor(BoundByHami(), nullptr, "hook", 9).empty());
}

TEST(NodeLock, IsReleasedOnlyOnceItsOwnHoldersAdmissionIsOver) {
  const std::string lock = "2026-12-25T08:15:38Z,team,p";
  const Grants granted = {{"uid-p", GrantOfSlice()}};
  EXPECT_FALSE(Releases(lock, BoundByHami()));
  EXPECT_TRUE(Releases(lock, BoundByHami(), granted));
  EXPECT_TRUE(Releases(lock, BoundByHami("Failed")));
  EXPECT_FALSE(Releases("2026-12-25T08:15:38Z,team,another-vendors-pod", BoundByHami(), granted));
}

}  // namespace
}  // namespace amvgpu
