#include "api/usage.h"

#include <absl/time/time.h>

#include <algorithm>

#include "api/names.h"

namespace amvgpu {
namespace {

constexpr const char* kDayFormat = "%Y-%m-%d";

struct UsageField {
  const char* name;
  std::int64_t UsageTotals::* member;
};

constexpr std::array kUsageFields = {UsageField{"gpuMicros", &UsageTotals::booked},
                                     UsageField{"borrowedMicros", &UsageTotals::borrowed},
                                     UsageField{"idleMicros", &UsageTotals::idle},
                                     UsageField{"admissions", &UsageTotals::admissions},
                                     UsageField{"waitMillis", &UsageTotals::waited},
                                     UsageField{"preemptions", &UsageTotals::preemptions}};

}  // namespace

std::string DayOf(Time time) {
  return absl::FormatTime(kDayFormat, absl::FromUnixMillis(time), absl::UTCTimeZone());
}

std::optional<Time> StartOfDay(const std::string& day) {
  absl::Time start;
  // Days are compared as text, so each must have the same length.
  if (day.size() != std::string_view("2000-01-01").size() || day.front() == '-' ||
      !absl::ParseTime(kDayFormat, day, &start, nullptr))
    return std::nullopt;
  const Time time = absl::ToUnixMillis(start);
  return DayOf(time) == day ? std::optional(time) : std::nullopt;
}

UsageTotals& UsageTotals::operator+=(const UsageTotals& more) {
  // A day of 100,000 cards is a five-hundredth of this, so only a forged record reaches it.
  constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max() / 2;
  for (const UsageField& field : kUsageFields)
    this->*field.member =
        std::min(this->*field.member + std::min(more.*field.member, kLargest), kLargest);
  return *this;
}

void AddUsage(const UsageRows& more, UsageRows& rows) {
  for (const auto& [key, totals] : more) {
    const bool has_room = rows.size() < kMaxUsageRows || rows.contains(key);
    rows[has_room ? key : UsageKey{kFurtherNamespaces, false, key.model.empty() ? "" : "other"}] +=
        totals;
  }
}

UsageRows RowsOfNamespace(const UsageRows& rows, const std::string& ns) {
  UsageRows own;
  for (auto it = rows.lower_bound({ns}); it != rows.end() && it->first.ns == ns; ++it)
    own.insert(*it);
  return own;
}

json::array EncodeUsageRows(const UsageRows& rows) {
  json::array encoded;
  for (const auto& [key, totals] : rows) {
    json::object row = {{"namespace", key.ns}, {"project", key.is_project}};
    if (!key.model.empty()) row["model"] = key.model;
    for (const UsageField& field : kUsageFields) {
      if (totals.*field.member != 0) row[field.name] = totals.*field.member;
    }
    encoded.push_back(std::move(row));
  }
  return encoded;
}

UsageRows DecodeUsageRows(const json::value& rows) {
  UsageRows decoded;
  for (const json::value& row : AsArray(rows)) {
    const UsageKey key{AsString(At(row, {"namespace"})), IsTrue(At(row, {"project"})),
                       AsString(At(row, {"model"}))};
    if (key.ns.empty()) continue;
    UsageTotals totals;
    for (const UsageField& field : kUsageFields)
      totals.*field.member =
          std::max<std::int64_t>(0, AsInteger(At(row, {field.name})).value_or(0));
    totals.borrowed = std::min(totals.borrowed, totals.booked);
    totals.idle = std::min(totals.idle, totals.booked);
    decoded[key] += totals;
  }
  return decoded;
}

UsageRecord ReadUsageRecord(const json::value& object) {
  return {DecodeUsageRows(At(object, {"rows"})), AsString(At(object, {"lastBatch"}))};
}

json::object UsageRecordObject(const std::string& day, const UsageRecord& record) {
  const json::object labels = {{names::kMonth, day.substr(0, day.rfind('-'))}};
  return {{"apiVersion", "amvgpu.io/v1alpha1"},
          {"kind", "UsageRecord"},
          {"metadata", json::object{{"name", day}, {"labels", labels}}},
          {"lastBatch", record.last_batch},
          {"rows", EncodeUsageRows(record.rows)}};
}

}  // namespace amvgpu
