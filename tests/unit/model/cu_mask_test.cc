#include "model/cu_mask.h"

#include "tests/unit/support.h"

namespace amvgpu {
namespace {

CuSet List(const char* text) { return ParseCuList(text).value(); }

std::string Pick(std::int64_t booked, const CuOccupancy& occupancy) {
  return FormatCuList(PickCus(Mi300x(0), Cus{booked}, occupancy));
}

TEST(CuMask, IsTheWholeUnitsThatTheBookingCoversAndAtLeastOne) {
  EXPECT_EQ(Pick(76, {}), "0-71");
  EXPECT_EQ(Pick(3, {}), "0-7");
  EXPECT_EQ(Pick(304, {}), "0-303");
}

TEST(CuMask, RdnaGetsAlignedPairs) {
  const Gpu gpu{.gfx_version = 110000, .cus = Cus{96}};
  EXPECT_EQ(FormatCuList(PickCus(gpu, Cus{5}, {.held = {List("0")}})), "2-5");
}

TEST(CuMask, Gfx1250GetsWholePairsAndTheSameCusOnEveryXcc) {
  for (const auto& [xccs, mask] :
       std::map<int, std::string>{{1, "2-3"}, {2, "2-3"}, {3, "6-11"}, {4, "4-7"}, {8, "8-15"}}) {
    const Gpu gpu{.gfx_version = 120500, .cus = Cus{32L * xccs}, .xccs = xccs};
    EXPECT_EQ(FormatCuList(PickCus(gpu, Cus{1}, {.held = {List("0")}})), mask);
  }
}

TEST(CuMask, TakesTheSmallestHoleThatFits) {
  EXPECT_EQ(Pick(16, {.held = {List("32-39,56-63")}}), "40-55");
}

TEST(CuMask, ScatteredUnitsEvenOutTheShaderEngines) {
  // Free units: 0, 4 and 8 lie in engine 0; 13 in engine 1.
  EXPECT_EQ(Pick(16, {.held = {~List("0-7,32-39,64-71,104-111")}}), "0-7,104-111");
}

TEST(CuMask, PrefersItsOwnInitUnitsThenFreeOnesThenThoseOfLeavingPods) {
  const CuOccupancy occupancy{
      .held = {List("0-279")}, .leaving = List("280-287"), .reusable = List("296-303")};
  EXPECT_EQ(Pick(8, occupancy), "296-303");
  EXPECT_EQ(Pick(16, occupancy), "288-303");
  EXPECT_EQ(Pick(24, occupancy), "280-303");
}

TEST(CuMask, WithNothingFreeItSharesTheLeastUsedUnit) {
  EXPECT_EQ(Pick(3, {.held = {List("0-303"), List("0-199,208-303")}}), "200-207");
}

}  // namespace
}  // namespace amvgpu
