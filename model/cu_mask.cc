#include "model/cu_mask.h"

#include <algorithm>
#include <map>

namespace amvgpu {
namespace {

using Units = std::vector<int>;

CuSet CusOfUnit(const Gpu& gpu, int unit) {
  return CuRange(unit * gpu.cu_unit(), Cus{gpu.cu_unit()});
}

// Lower is better.
int CostOf(const CuSet& unit, const CuOccupancy& occupancy) {
  const auto sharers = std::count_if(occupancy.held.begin(), occupancy.held.end(),
                                     [&](const CuSet& held) { return (held & unit).any(); });
  if (sharers > 0) return 2 + static_cast<int>(sharers);
  if ((occupancy.reusable & unit).any()) return 0;
  return (occupancy.leaving & unit).any() ? 2 : 1;
}

// The start of the shortest run that is long enough, so that long runs stay whole; or none.
Units FromOneRun(const Units& candidates, size_t wanted) {
  size_t best = 0;
  size_t best_length = 0;
  for (size_t start = 0, end = 1; start < candidates.size(); start = end++) {
    while (end < candidates.size() && candidates[end] == candidates[end - 1] + 1) ++end;
    if (end - start >= wanted && (best_length == 0 || end - start < best_length)) {
      best = start;
      best_length = end - start;
    }
  }
  if (best_length == 0) return {};
  const auto first = candidates.begin() + static_cast<std::ptrdiff_t>(best);
  return {first, first + static_cast<std::ptrdiff_t>(wanted)};
}

// Unit n lies in shader engine n mod `engines`.
void AddEvenly(Units candidates, size_t wanted, int engines, Units& chosen) {
  std::vector<int> per_engine(engines);
  for (const int unit : chosen) ++per_engine[unit % engines];
  while (chosen.size() < wanted && !candidates.empty()) {
    const auto thinnest = std::min_element(candidates.begin(), candidates.end(), [&](int a, int b) {
      return per_engine[a % engines] < per_engine[b % engines];
    });
    ++per_engine[*thinnest % engines];
    chosen.push_back(*thinnest);
    candidates.erase(thinnest);
  }
}

}  // namespace

CuSet PickCus(const Gpu& gpu, Cus booked, const CuOccupancy& occupancy) {
  if (booked >= gpu.cus || gpu.cus.count < gpu.cu_unit()) return CuRange(0, gpu.cus);
  const size_t wanted = std::max<std::int64_t>(1, booked.count / gpu.cu_unit());
  std::map<int, Units> by_cost;
  for (int unit = 0; unit < gpu.cus.count / gpu.cu_unit(); ++unit) {
    by_cost[CostOf(CusOfUnit(gpu, unit), occupancy)].push_back(unit);
  }
  Units chosen;
  for (const auto& [cost, candidates] : by_cost) {
    if (chosen.size() == wanted) break;
    for (const int unit : FromOneRun(candidates, wanted - chosen.size())) chosen.push_back(unit);
    AddEvenly(candidates, wanted, gpu.engines_per_xcc, chosen);
  }
  CuSet mask;
  for (const int unit : chosen) mask |= CusOfUnit(gpu, unit);
  return mask;
}

}  // namespace amvgpu
