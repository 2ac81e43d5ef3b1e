#include "model/request.h"

#include "api/booking.h"
#include "api/names.h"
#include "api/quantity.h"
#include "api/requests.h"
#include "base/json.h"
#include "model/placement.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

StatusOr<Request> WithLimit(const char* name, const std::string& value) {
  Container container = Asking("main", 1);
  container.limits[name] = value;
  return ReadRequest(container);
}

TEST(Quantity, ReadsEveryFormOfAWholeNumber) {
  const std::map<std::string, std::int64_t> cases = {
      {"0", 0},        {"16384", 16384},      {"16k", 16000},
      {"16e3", 16000}, {"16E+3", 16000},      {"+2", 2},
      {"2000m", 2},    {"1.5Gi", 1610612736}, {"1E", 1'000'000'000'000'000'000}};
  for (const auto& [text, number] : cases)
    EXPECT_EQ(ParseQuantity(text).value_or(-1), number) << text;
}

TEST(Quantity, RefusesFractionsOverflowAndJunk) {
  for (const char* text : {"", "-1", "1.5", "500m", "1.2.3", "k", "16 Gi", "16GB", "8Ei", "1e99",
                           "1e", "99999999999999999999"}) {
    EXPECT_THAT(Outcome(ParseQuantity(text)), HasSubstr("not a whole number")) << text;
  }
}

TEST(Request, MemoryWithAUnitIsRefusedWithTheNumberToWrite) {
  EXPECT_EQ(Outcome(WithLimit(names::kGpuMemory, "16Gi")),
            "container main: amd.com/gpumem counts MiB and takes no unit: write 16384, not 16Gi");
  EXPECT_THAT(Outcome(WithLimit(names::kGpuMemory, "4096Mi")), HasSubstr("write 4096"));
  EXPECT_THAT(Outcome(WithLimit(names::kGpuMemory, "16G")), HasSubstr("write 15258"));
  EXPECT_EQ(WithLimit(names::kGpuMemory, "16k")->memory, MiB{16000});
}

TEST(Request, CoresAreAPercentage) {
  for (const char* value : {"0", "101"}) {
    EXPECT_THAT(Outcome(WithLimit(names::kGpuCores, value)),
                HasSubstr("amd.com/gpucores must be a whole number from 1 to 100"));
  }
}

TEST(Request, BooksAtLeastOneMaskUnitAndFitsFourQuarters) {
  const Device card = Offering({Mi300x(0)})[0].info;
  EXPECT_EQ(WithLimit(names::kGpuCores, "1")->CusOn(card), Cus{8});
  EXPECT_EQ(WithLimit(names::kGpuCores, "25")->CusOn(card), Cus{76});
}

TEST(Headroom, NeverRulesOutWhatFits) {
  for (const int cus : {1, 38, 84, 304}) {
    const NodeDevices node{{{.slots = 10, .memory = MiB{100}, .cus = Cus{cus}, .healthy = true}}};
    for (int taken = 0; taken <= cus; ++taken) {
      const DeviceUsages loads = {{1, MiB{40}, Cus{taken}}};
      for (int percent = 1; percent <= 100; ++percent) {
        const Request request{.devices = 1, .memory = MiB{60}, .cores = Percent{percent}};
        ASSERT_TRUE(HeadroomOf(node, loads).MightTake(request) ||
                    CheckFit({{{Role::kApp, request}}}, node, loads))
            << taken << " of " << cus << ", " << percent;
      }
    }
  }
}

TEST(Booking, BothDialectsGiveEachContainerItsOwnShares) {
  const Pod pod =
      MakePod("p", {Asking("cpu", 0), Asking("a", 1), Asking("cpu2", 0), Asking("b", 1)});
  const Allocations expected = {{},
                                {Role::kApp, {{"x", "AMD", MiB{1}, Cus{2}}}},
                                {},
                                {Role::kApp, {{"y", "AMD", MiB{3}, Cus{4}}}}};
  for (const char* text : {"x,AMD,1,2:;y,AMD,3,4:;", ";x,AMD,1,2:;;y,AMD,3,4:;"}) {
    EXPECT_EQ(DecodeAllocations(text, pod).value(), expected) << text;
  }
  EXPECT_THAT(Outcome(DecodeAllocations("x,AMD,1,2:;", pod)), HasSubstr("for 1 containers, but 2"));
}

TEST(Booking, AnInitContainerCountsBesideEarlierSidecarsAndOnlyUntilItIsDone) {
  Pod pod = MakePod("p",
                    {Asking("sidecar", 1, 0, 0, Role::kSidecar),
                     Asking("init", 1, 0, 0, Role::kInit), Asking("app", 1)},
                    "x,AMD,100,10:;x,AMD,900,5:;x,AMD,200,20:;");
  EXPECT_EQ(BookedUsage(pod).at("x"), (DeviceUsage{2, MiB{1000}, Cus{30}}));
  pod.init_done = true;
  EXPECT_EQ(BookedUsage(pod).at("x"), (DeviceUsage{2, MiB{300}, Cus{30}}));
}

TEST(Booking, NegativeNumbersFreeNothing) {
  EXPECT_EQ(BookedUsage(MakePod("p", {Asking("app", 1)}, "x,AMD,-5,-5:;")).at("x"),
            (DeviceUsage{1, MiB{0}, Cus{0}}));
}

TEST(Pod, InitIsDoneOnlyWhenEveryPlainInitContainerHasSucceeded) {
  const auto with_exit_code = [](int code) {
    return ReadPod(
        ParseJson(
            R"({"spec": {"initContainers": [{"name": "s", "restartPolicy": "Always"}, {"name": "i"}]},
      "status": {"initContainerStatuses": [{"name": "i", "state": {"terminated": {"exitCode": )" +
            std::to_string(code) + "}}}]}}")
            .value());
  };
  EXPECT_TRUE(with_exit_code(0).init_done);
  EXPECT_FALSE(with_exit_code(1).init_done);
}

TEST(Json, DeepNestingIsRefused) {
  EXPECT_THAT(Outcome(ParseJson(std::string(100'000, '['))), HasSubstr("too deep"));
}

}  // namespace
}  // namespace amvgpu
