#include "model/cu_set.h"

#include <algorithm>

#include "base/text.h"

namespace amvgpu {

CuSet CuRange(std::int64_t first, Cus count) {
  const std::int64_t length = std::clamp<std::int64_t>(count.count, 0, kMaxCus);
  return ~CuSet() >> (kMaxCus - length) << first;
}

StatusOr<CuSet> ParseCuList(std::string_view text, Cus total) {
  const std::int64_t end = std::min<std::int64_t>(total.count, kMaxCus);
  CuSet cus;
  for (const std::string& item : SplitList(text)) {
    const std::vector<std::string_view> bounds = Split(item, '-');
    const auto first = ParseNumber<std::int64_t>(Trim(bounds.front()));
    const auto last = ParseNumber<std::int64_t>(Trim(bounds.back()));
    if (bounds.size() > 2 || !first || !last || *first > *last || *last >= end) {
      return Invalid("{} is not a CU or a rising range of CUs below {}", Quote(item), end);
    }
    cus |= CuRange(*first, Cus{*last - *first + 1});
  }
  return cus;
}

std::string FormatCuList(const CuSet& cus) {
  std::vector<std::string> items;
  for (size_t first = 0; first < cus.size(); ++first) {
    if (!cus[first]) continue;
    size_t last = first;
    while (last + 1 < cus.size() && cus[last + 1]) ++last;
    items.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
    first = last;
  }
  return Join(items, ",");
}

}  // namespace amvgpu
