#include "console/views/usage.h"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <cmath>

#include "base/text.h"

namespace amvgpu::console {
namespace {

// To six places, which is 4 ms of a card.
double HoursOf(std::int64_t micros) { return std::round(static_cast<double>(micros) / 3600) / 1e6; }

json::object FiguresOf(const UsageTotals& totals, json::object entry) {
  entry["gpuHours"] = HoursOf(totals.booked);
  entry["ensuredGpuHours"] = HoursOf(totals.booked - totals.borrowed);
  entry["borrowedGpuHours"] = HoursOf(totals.borrowed);
  entry["busyGpuHours"] = HoursOf(totals.booked - totals.idle);
  entry["idleGpuHours"] = HoursOf(totals.idle);
  entry["admissions"] = totals.admissions;
  entry["waitSeconds"] = (totals.waited + 500) / 1000;
  entry["preemptions"] = totals.preemptions;
  return entry;
}

std::string LastDayOfMonth(Time start) {
  const absl::CivilMonth month =
      absl::ToCivilMonth(absl::FromUnixMillis(start), absl::UTCTimeZone());
  return DayOf(start + (absl::CivilDay(month + 1) - absl::CivilDay(month) - 1) * kDay);
}

std::string CsvField(const json::value& value) {
  if (value.is_double()) return fmt::format("{:.6f}", value.get_double());
  std::string text = AsText(value);
  if (!value.is_string()) return text;
  // A spreadsheet would compute the first kind, and turn a name such as 1e5 or 007 into a number.
  const bool is_formula = text.find_first_of("=+-@\t\r\n ") == 0;
  const bool is_number = !text.empty() &&
                         text.find_first_not_of("0123456789e.") == std::string::npos &&
                         text.front() != 'e';
  if (is_formula || is_number) text.insert(0, "'");
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  return fmt::format(R"("{}")", absl::StrReplaceAll(text, {{R"(")", R"("")"}}));
}

}  // namespace

std::string UsageCsv(const json::value& view, bool headers) {
  const json::array& rows = AsArray(At(view, {"rows"}));
  std::vector<std::string> columns;
  if (!At(view, {"contexts"}).is_null()) columns.emplace_back("context");
  if (IsTrue(At(view, {"daily"}))) columns.emplace_back("day");
  columns.insert(columns.end(), {"name", "kind", "model"});
  for (const auto& figure : FiguresOf({}, {})) columns.emplace_back(figure.key());
  std::string text = headers ? Join(columns, ",") + "\n" : "";
  for (const json::value& row : rows) {
    std::vector<std::string> fields;
    fields.reserve(columns.size());
    for (const std::string& column : columns) fields.push_back(CsvField(At(row, {column})));
    text += Join(fields, ",") + "\n";
  }
  return text;
}

StatusOr<Days> ParseDays(const std::string& since, const std::string& until, Time now) {
  Days days{since, until.empty() ? DayOf(now) : until};
  const std::optional<Time> last = StartOfDay(days.last);
  if (!last) return Invalid("{} is not a day such as {}", Quote(until), DayOf(now));
  const std::optional<int> count =
      since.ends_with('d') ? ParseNumber<int>(since.substr(0, since.size() - 1)) : std::nullopt;
  if (count && *count >= 1) {
    days.first = DayOf(*last - (std::min(*count, 10 * kDaysOfUsage) - 1) * kDay);
  } else if (const std::optional<Time> month = StartOfDay(since + "-01")) {
    days.first = DayOf(*month);
    if (until.empty()) days.last = LastDayOfMonth(*month);
  } else if (!StartOfDay(since)) {
    return Invalid(
        "{0} is not a number of days such as 30d, a day such as {1}, or a month such as {1:.7}",
        Quote(since), DayOf(now));
  }
  if (days.first > days.last)
    return Invalid("the first day, {}, is after the last, {}", days.first, days.last);
  return days;
}

json::value UsageView(const UsageByDay& usage, const Days& days, bool daily) {
  struct Account {
    UsageTotals totals;
    std::map<std::string, UsageTotals> models;
  };
  std::map<UsageKey, Account> accounts;
  std::map<std::pair<std::string, UsageKey>, UsageTotals> rows;
  json::array by_day;
  for (const auto& [day, of_day] : usage) {
    if (day < days.first || day > days.last) continue;
    UsageTotals all;
    for (const auto& [key, totals] : of_day) {
      all += totals;
      rows[{daily ? day : "", key}] += totals;
      Account& account = accounts[{key.ns, key.is_project}];
      account.totals += totals;
      if (!key.model.empty()) account.models[key.model] += totals;
    }
    by_day.push_back(FiguresOf(all, {{"day", day}}));
  }
  json::array projects;
  json::array namespaces;
  for (const auto& [key, account] : accounts) {
    json::object entry = FiguresOf(account.totals, {{"name", key.ns}});
    json::object& models = entry["models"].emplace_object();
    for (const auto& [model, totals] : account.models) models[model] = HoursOf(totals.booked);
    (key.is_project ? projects : namespaces).push_back(std::move(entry));
  }
  json::array flat;
  for (const auto& [place, totals] : rows) {
    const auto& [day, key] = place;
    json::object row;
    if (daily) row["day"] = day;
    row["name"] = key.ns;
    row["kind"] = key.is_project ? "Project" : "Namespace";
    row["model"] = key.model;
    flat.push_back(FiguresOf(totals, std::move(row)));
  }
  return json::object{{"since", days.first},
                      {"until", days.last},
                      {"daily", daily},
                      {"projects", std::move(projects)},
                      {"namespaces", std::move(namespaces)},
                      {"days", std::move(by_day)},
                      {"rows", std::move(flat)},
                      {"notes", json::array()}};
}

}  // namespace amvgpu::console
