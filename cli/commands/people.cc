// usage and users.
#include "cli/commands/contexts.h"
#include "console/queries/queries.h"
#include "console/views/clusters.h"

namespace amvgpu::console {
namespace {

StatusOr<Exit> ShowUsage(const Call& call) {
  const StatusOr<Days> days =
      ParseDays(call.Value("since", "30d"), call.Value("until"), CalendarNow());
  if (!days.ok()) return BadUsage(Message(days.status()));
  const auto query = [&](const Call& single) -> StatusOr<json::value> {
    ASSIGN_OR_RETURN(const auto session, Connect(single));
    return QueryUsage(*session, {*days, single.Value("namespace"), single.IsOn("daily")});
  };
  ASSIGN_OR_RETURN(json::value view, AskContexts(call, query));
  if (NamesSeveralContexts(call)) view.as_object()["totals"] = SumUsage(view);
  const Page as_csv = [](const json::value& it, const Style& style) {
    return UsageCsv(it, style.headers);
  };
  return UnlessIncomplete(
      view, Show(call, view, call.Value("output") == "csv" ? as_csv : UsagePage,
                 fmt::format("No GPU was booked from {} to {}.", days->first, days->last)));
}

StatusOr<Exit> ShowUsers(const Call& call) {
  ASSIGN_OR_RETURN(const auto session, Connect(call));
  ASSIGN_OR_RETURN(const json::value view, QueryUsers(*session));
  return Show(call, view, UsersPage,
              "No project has members. `kubectl amvgpu project add-member` adds one.");
}

}  // namespace

Commands PeopleCommands() {
  return {
      {"usage", "", "Show each project's GPU-hours, waiting times and pre-emptions",
       "A GPU-hour is one whole card, booked for an hour. Days are in UTC. With -n, it shows "
       "only that\nproject or namespace.",
       WithContextsFlags(
           {{"since", "DAYS", "Such as 7d, the day 2026-11-01 or the month 2026-11 (default: 30d)"},
            {"until", "DAY", "The last day (default: today)"},
            {"daily", "", "One row for each day"},
            {"output", "wide|json|yaml|csv", "The form of the result; wide and csv show each model",
             'o'},
            {"no-headers", "", "Leave out the tables' headers"}}),
       ShowUsage},
      {"users", "", "Show who is in which project, and in what role", "", WithOutputFlags(),
       ShowUsers}};
}

}  // namespace amvgpu::console
