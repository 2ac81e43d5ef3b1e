#include "model/burst.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace amvgpu {
namespace {

// Every change must be written and acknowledged, so small ones among several bursters are left out.
bool IsCloseEnough(MiB unbooked, const std::vector<Burster>& bursters,
                   const std::vector<MiB>& parts) {
  constexpr std::int64_t kToleratedMiB = 256;
  MiB sum;
  for (size_t i = 0; i < bursters.size(); ++i) {
    const auto& [held, most, allowed] = bursters[i];
    if (allowed < held || allowed > most || std::abs((allowed - parts[i]).count) >= kToleratedMiB)
      return false;
    sum += allowed;
  }
  return bursters.size() > 1 && sum <= unbooked;
}

}  // namespace

std::vector<MiB> DivideEqually(MiB total, const std::vector<MiB>& wanted) {
  std::vector<size_t> smallest_first(wanted.size());
  std::iota(smallest_first.begin(), smallest_first.end(), 0);
  std::ranges::stable_sort(smallest_first, {}, [&](size_t i) { return wanted[i]; });
  std::vector<MiB> parts(wanted.size());
  std::int64_t others = std::ssize(wanted);
  for (const size_t i : smallest_first) {
    parts[i] = std::min(wanted[i], MiB{total.count / others--});
    total = total - parts[i];
  }
  return parts;
}

std::vector<MiB> DivideUnbooked(MiB unbooked, const std::vector<Burster>& bursters) {
  unbooked = std::max(unbooked, MiB{});
  std::vector<MiB> wanted;
  wanted.reserve(bursters.size());
  for (const Burster& it : bursters) wanted.push_back(std::max(std::min(it.held, it.most), MiB{}));
  std::vector<MiB> parts = DivideEqually(unbooked, wanted);
  for (size_t i = 0; i < parts.size(); ++i)
    wanted[i] = std::max(bursters[i].most - parts[i], MiB{});
  const std::vector<MiB> more =
      DivideEqually(unbooked - std::accumulate(parts.begin(), parts.end(), MiB{}), wanted);
  for (size_t i = 0; i < parts.size(); ++i) parts[i] += more[i];
  if (IsCloseEnough(unbooked, bursters, parts))
    std::ranges::transform(bursters, parts.begin(), &Burster::allowed);
  return parts;
}

}  // namespace amvgpu
