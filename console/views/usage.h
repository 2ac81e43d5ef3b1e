// GPU-hours over a span of days.
#pragma once

#include "api/usage.h"

namespace amvgpu::console {

// Both days are in UTC, and both are included.
struct Days {
  std::string first;
  std::string last;
};

// `since` is a number of days that ends with the last, such as "30d"; a day; or a month, which
// without `until` means that month alone. `until` is a day, or empty for today.
StatusOr<Days> ParseDays(const std::string& since, const std::string& until, Time now);

// `projects` and `namespaces` have the totals of those with and without a Project, `days` those of
// all together, and `rows` one entry for each of them and each model: with `daily`, for each day.
json::value UsageView(const UsageByDay& usage, const Days& days, bool daily);

// The view's `rows`. A spreadsheet takes each name in them as text, and none as a formula.
std::string UsageCsv(const json::value& view, bool headers);

}  // namespace amvgpu::console
