// What the pages share.
#pragma once

#include <chrono>

#include "api/cluster_objects.h"
#include "base/collections.h"
#include "base/text.h"
#include "cli/text/table.h"
#include "console/views/age.h"

namespace amvgpu::console {

// Reads one entry of a view.
struct Entry {
  const json::value& object;

  std::string operator[](std::string_view key) const { return AsText(At(object, {key})); }
  bool Has(std::string_view key) const { return !At(object, {key}).is_null(); }
  std::int64_t Number(std::string_view key) const {
    return AsInteger(At(object, {key})).value_or(0);
  }
  const json::array& List(std::string_view key) const { return AsArray(At(object, {key})); }

  std::string OrDash(std::string_view key, std::string_view unit = "") const {
    const std::string text =
        List(key).empty() ? (*this)[key] : Join(AsStrings(At(object, {key})), ",");
    return text.empty() ? "-" : text + std::string(unit);
  }
  // JSON would write 0.5 as 5E-1.
  std::string Decimal(std::string_view key) const {
    const json::value& value = At(object, {key});
    return value.is_double() ? fmt::format("{}", value.get_double()) : OrDash(key);
  }
  std::string Size(std::string_view key) const { return Has(key) ? FormatMiB(Number(key)) : "-"; }
  std::string Age(std::string_view key) const {
    const auto now = std::chrono::duration_cast<std::chrono::milliseconds>(
        std::chrono::system_clock::now().time_since_epoch());
    return FormatAge(now.count() - ReadTime(At(object, {key})));
  }
  Cell State(std::string_view key = "state") const {
    const std::string state = (*this)[key];
    const bool is_good =
        Contains(std::array{"Ready", "Running", "Ok", "Finished", "Current"}, state);
    const bool is_bad =
        Contains(std::array{"Unhealthy", "Missing", "NodeDown", "NoPlugin", "NotReady", "Failed",
                            "Refused", "Problem", "Invalid", "Stuck"},
                 state);
    return {state, is_good              ? Tone::kGood
                   : is_bad             ? Tone::kBad
                   : state == "Skipped" ? Tone::kFaint
                                        : Tone::kWarning};
  }
};

inline void Append(std::vector<Cell>& row, const std::vector<Cell>& more) {
  row.insert(row.end(), more.begin(), more.end());
}

inline std::string Section(const char* title, const Rows& rows, const Style& style) {
  return rows.size() == 1 ? ""
                          : fmt::format("\n{}\n{}", Paint(title, Tone::kStrong, style),
                                        FormatTable(rows, style, "  "));
}

// In a view of several clusters, each row begins with the context of its entry.
inline void LeadWithContexts(const json::value& view, const json::array& entries, Rows& rows) {
  if (!Entry{view}.Has("contexts")) return;
  rows[0].insert(rows[0].begin(), "CONTEXT");
  for (size_t i = 0; i < entries.size(); ++i)
    rows[i + 1].insert(rows[i + 1].begin(), Entry{entries[i]}["context"]);
}

}  // namespace amvgpu::console
