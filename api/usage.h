// amvgpu.io/v1alpha1 UsageRecord: the GPU time of one day, by namespace and model.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "api/cluster_objects.h"

namespace amvgpu {

inline constexpr Time kDay = 86'400'000;
// Thirteen months never have more.
inline constexpr int kDaysOfUsage = 400;
// Keeps a record well below the size that etcd takes.
inline constexpr size_t kMaxUsageRows = 4000;
// Stands for the namespaces that found no room in a record. No namespace can have this name.
inline constexpr const char* kFurtherNamespaces = "(others)";

// The day in UTC, such as "2026-12-29". It is also the name of that day's record.
std::string DayOf(Time time);
// When the day begins. Nothing if it is no day.
std::optional<Time> StartOfDay(const std::string& day);

struct UsageKey {
  std::string ns;
  bool is_project = false;
  std::string model;  // empty in the row that counts admissions and pre-emptions

  auto operator<=>(const UsageKey&) const = default;
};

struct UsageTotals {
  // Microseconds of one whole card. The second and the third are parts of the first.
  std::int64_t booked = 0;
  std::int64_t borrowed = 0;
  std::int64_t idle = 0;

  std::int64_t admissions = 0;
  Time waited = 0;  // by those that were admitted
  std::int64_t preemptions = 0;

  bool operator==(const UsageTotals&) const = default;
  UsageTotals& operator+=(const UsageTotals& more);
};

using UsageRows = std::map<UsageKey, UsageTotals>;
using UsageByDay = std::map<std::string, UsageRows>;

// Once `rows` is full, what would need a new row goes to kFurtherNamespaces.
void AddUsage(const UsageRows& more, UsageRows& rows);
UsageRows RowsOfNamespace(const UsageRows& rows, const std::string& ns);

json::array EncodeUsageRows(const UsageRows& rows);
// Skips what is no row, and reads a missing or negative number as 0.
UsageRows DecodeUsageRows(const json::value& rows);

struct UsageRecord {
  UsageRows rows;
  std::string last_batch;  // names the last addition, so that a repeated write adds nothing
};

UsageRecord ReadUsageRecord(const json::value& object);
json::object UsageRecordObject(const std::string& day, const UsageRecord& record);

}  // namespace amvgpu
