// The pages of projects, their zones, their members and their usage.
#include "cli/text/entry.h"
#include "cli/text/pages.h"

namespace amvgpu::console {
namespace {

// Starved takes the place of Ready, and stands beside any other state.
Cell ProjectState(const Entry& project) {
  if (!IsTrue(At(project.object, {"starved"}))) return project.State();
  return {project["state"] == "Ready" ? "Starved" : project["state"] + ",Starved", Tone::kBad};
}

Rows QuotaRows(const json::value& project) {
  Rows rows = {{"RESOURCE", "ENSURED", "LIMIT", "USED", "BORROWED"}};
  // A limit is in the spec before the coordinator has written a status for its resource.
  json::object resources = AsObject(At(project, {"ensured"}));
  for (const auto& [resource, limit] : AsObject(At(project, {"limit"})))
    resources[resource] = limit;
  for (const auto& entry : resources) {
    std::vector<Cell>& row = rows.emplace_back(1, std::string(entry.key()));
    for (const char* column : {"ensured", "limit", "used", "borrowed"})
      row.emplace_back(Entry{At(project, {column})}.OrDash(entry.key()));
  }
  for (const auto& [model, use] : AsObject(At(project, {"modelUse"})))
    rows.push_back({fmt::format("gpus of {}", model.empty() ? "other models" : std::string(model)),
                    Entry{use}["ensured"], "-", Entry{use}["used"], "-"});
  return rows;
}

std::vector<Cell> UsageCells(const Entry& usage) {
  const auto hours = [&](const char* key) {
    return fmt::format("{:.2f}", At(usage.object, {key}).to_number<double>());
  };
  const std::int64_t admissions = usage.Number("admissions");
  return {hours("gpuHours"),
          hours("ensuredGpuHours"),
          hours("borrowedGpuHours"),
          hours("busyGpuHours"),
          hours("idleGpuHours"),
          usage["admissions"],
          admissions == 0 ? "-" : FormatAge(usage.Number("waitSeconds") * 1000 / admissions),
          usage["preemptions"]};
}

// `leading` has the heading and the key of each column before the figures.
Rows UsageRowsOf(const json::array& entries,
                 const std::vector<std::pair<const char*, const char*>>& leading) {
  Rows rows(1);
  for (const auto& [heading, key] : leading) rows[0].emplace_back(heading);
  Append(rows[0],
         {"GPU-HOURS", "ENSURED", "BORROWED", "BUSY", "IDLE", "STARTS", "MEAN WAIT", "PRE-EMPTED"});
  for (const json::value& entry : entries) {
    std::vector<Cell>& row = rows.emplace_back();
    for (const auto& [heading, key] : leading) row.emplace_back(Entry{entry}.OrDash(key));
    Append(row, UsageCells({entry}));
  }
  return rows;
}

}  // namespace

std::string ZonesPage(const json::value& view, const Style& style) {
  Rows zones = {{"ZONE", "READY", "UNREADY", "TOTAL", "GPUS"}};
  Rows nodes = {{"NODE", "ZONE", "STATE", "GPUS", "PROJECT", "AGE"}};
  for (const json::value& object : Entry{view}.List("zones")) {
    const Entry zone{object};
    const std::string name = zone["name"].empty() ? "<none>" : zone["name"];
    zones.push_back({name,
                     zone["ready"],
                     {zone["unready"], zone.Number("unready") > 0 ? Tone::kWarning : Tone::kPlain},
                     zone["total"],
                     zone["gpus"]});
    for (const json::value& member : zone.List("nodes")) {
      const Entry node{member};
      nodes.push_back({node["name"], name, node.State(), node["gpus"], node.OrDash("project"),
                       node.Age("created")});
    }
  }
  if (zones.size() == 1) return "";
  return FormatTable(zones, style) + (nodes.size() == 1 ? "" : "\n" + FormatTable(nodes, style));
}

std::string ProjectsPage(const json::value& view, const Style& style) {
  Rows rows = {{"NAME", "GPUS", "USED", "BORROWED", "RUNNING", "WAITING", "STATE", "AGE"}};
  if (style.wide) Append(rows[0], {"PARENT", "LIMIT", "WEIGHT", "ZONES", "NODES", "DESCRIPTION"});
  for (const json::value& object : Entry{view}.List("projects")) {
    const Entry project{object};
    const auto gpus = [&](const char* key) { return Entry{At(object, {key})}.OrDash("gpus"); };
    rows.push_back({project["name"], gpus("ensured"), gpus("used"), gpus("borrowed"),
                    project["running"], project["waiting"], ProjectState(project),
                    project.Age("created")});
    if (style.wide)
      Append(rows.back(),
             {project.OrDash("parent"), gpus("limit"), project.Decimal("weight"),
              project.OrDash("zones"), project.OrDash("nodes"), project["description"]});
  }
  LeadWithContexts(view, Entry{view}.List("projects"), rows);
  Rows totals = {{"NAME", "GPUS", "USED", "BORROWED", "RUNNING", "WAITING", "CLUSTERS"}};
  for (const json::value& object : Entry{view}.List("totals")) {
    const Entry sum{object};
    totals.push_back({sum["name"], sum.Decimal("ensuredGpus"), sum.Decimal("usedGpus"),
                      sum.Decimal("borrowedGpus"), sum["running"], sum["waiting"],
                      sum["clusters"]});
  }
  return rows.size() == 1
             ? ""
             : FormatTable(rows, style) + Section("All contexts together:", totals, style);
}

std::string ProjectPage(const json::value& view, const Style& style) {
  const Entry project{view};
  std::vector<std::string> models;
  for (const auto& [model, share] : AsObject(At(view, {"models"})))
    models.push_back(fmt::format("{}={}", std::string_view(model), AsText(share)));
  const auto or_all = [&](const char* key, const char* otherwise) {
    return project.List(key).empty() ? otherwise : project.OrDash(key);
  };
  Cell state = ProjectState(project);
  if (!project["detail"].empty()) state.text += ": " + project["detail"];
  Rows fields = {{"Name:", project["name"]},
                 {"Description:", project.OrDash("description")},
                 {"State:", state}};
  if (!project["starvedMessage"].empty()) fields.push_back({"Starved:", project["starvedMessage"]});
  const bool has_minimum = project.Number("minRunSeconds") > 0;
  fields.insert(
      fields.end(),
      {{"Parent:", project["parent"].empty() ? "none" : project["parent"]},
       {"Children:", or_all("children", "none")},
       {"Weight:", project.Decimal("weight")},
       {"Minimum run:", has_minimum ? project["minRunSeconds"] + "s" : "none"},
       {"Idle timeout:",
        project.Number("idleTimeoutSeconds") > 0 ? project["idleTimeoutSeconds"] + "s" : "none"},
       {"Models:", models.empty() ? "any" : Join(models, ", ")},
       {"Zones:", or_all("zones", "all")},
       {"Own nodes:", or_all("nodes", "none")}});

  Rows workloads = {{"WORKLOAD", "STATE", "PODS", "MEMORY", "CUS", "AGE"}};
  for (const json::value& object : project.List("workloads")) {
    const Entry it{object};
    workloads.push_back({ToLower(it["kind"]) + "/" + it["name"],
                         it.State(),
                         it["running"] + "/" + it["pods"],
                         it.Size("memoryMiB"),
                         it["cus"],
                         it.Age("created"),
                         {it["reason"], Tone::kFaint}});
  }
  Rows members = {{"NAME", "KIND", "ROLE"}};
  for (const json::value& object : project.List("members"))
    members.push_back({Entry{object}["name"], Entry{object}["kind"], Entry{object}["role"]});
  Rows secrets = {{"NAME", "FROM", "KEYS", "STATE"}};
  Rows buckets = {{"BUCKET", "ENDPOINT", "REGION", "SECRET", "STATE"}};
  for (const json::value& object : project.List("secrets")) {
    const Entry it{object};
    if (it["kind"] == "bucket")
      buckets.push_back(
          {it["bucket"], it.OrDash("endpoint"), it.OrDash("region"), it["name"], it.State()});
    if (it["kind"] != "bucket")
      secrets.push_back({it["name"], it["source"], it.OrDash("keys"), it.State()});
  }
  const auto events = [&](const char* list, const char* subject, const char* message) {
    Rows rows = {{"AGE", subject, message}};
    for (const json::value& object : project.List(list)) {
      const Entry it{object};
      rows.push_back({it.Age("time"), ToLower(it["kind"]) + "/" + it["name"], it["message"]});
    }
    return rows;
  };
  const char* const quota_title =
      project.List("children").empty() ? "Quota:" : "Quota, with its children:";
  return FormatTable(fields, {.colour = style.colour}) +
         Section(quota_title, QuotaRows(view), style) + Section("Workloads:", workloads, style) +
         Section("Members:", members, style) + Section("Secrets:", secrets, style) +
         Section("Storage:", buckets, style) +
         Section("Recent pre-emptions:", events("preemptions", "OF", "WHY"), style) +
         Section("Pre-emptions for its workloads:", events("causedPreemptions", "FOR", "WHAT"),
                 style);
}

namespace {

// The lines in front of the first of `places`, which are the tree from there on.
std::string BranchOf(std::span<const json::value> places, const Style& style) {
  const auto depth_of = [](const json::value& place) { return Entry{place}.Number("depth"); };
  const std::int64_t depth = depth_of(places.front());
  std::string branch;
  for (std::int64_t level = 1; level <= depth; ++level) {
    const auto next = std::find_if(places.begin() + 1, places.end(),
                                   [&](const json::value& it) { return depth_of(it) <= level; });
    const bool goes_on = next != places.end() && depth_of(*next) == level;
    if (level < depth) {
      branch += !goes_on ? "   " : style.unicode ? "│  " : "|  ";
    } else {
      branch += goes_on ? (style.unicode ? "├─ " : "|- ") : (style.unicode ? "└─ " : "`- ");
    }
  }
  return branch;
}

}  // namespace

std::string ProjectTreePage(const json::value& view, const Style& style) {
  std::map<std::string, const json::value*> by_name;
  for (const json::value& object : Entry{view}.List("projects"))
    by_name[Entry{object}["name"]] = &object;
  Rows rows = {{"PROJECT", "GPUS", "LIMIT", "USED", "BORROWED", "STATE"}};
  const json::array& tree = AsArray(At(view, {"tree"}));
  for (const json::value& place : tree) {
    const Entry project{*by_name.at(Entry{place}["name"])};
    const auto gpus = [&](const char* key) {
      return Entry{At(project.object, {key})}.OrDash("gpus");
    };
    const std::string branch = BranchOf({&place, tree.end()}, style);
    rows.push_back({branch + project["name"], gpus("ensured"), gpus("limit"), gpus("used"),
                    gpus("borrowed"), ProjectState(project)});
  }
  return rows.size() == 1 ? "" : FormatTable(rows, style);
}

std::string UsersPage(const json::value& view, const Style& style) {
  Rows rows = {{"NAME", "KIND", "PROJECT", "ROLE"}};
  for (const json::value& object : Entry{view}.List("users")) {
    const Entry user{object};
    for (const json::value& project : user.List("projects"))
      rows.push_back({user["name"], user["kind"], Entry{project}["name"], Entry{project}["role"]});
  }
  return rows.size() == 1 ? "" : FormatTable(rows, style);
}

std::string UsagePage(const json::value& view, const Style& style) {
  const Entry usage{view};
  const auto table_of = [&](const char* list,
                            const std::vector<std::pair<const char*, const char*>>& leading) {
    Rows rows = UsageRowsOf(usage.List(list), leading);
    LeadWithContexts(view, usage.List(list), rows);
    return rows.size() == 1 ? "" : FormatTable(rows, style);
  };
  const std::string totals = Section(
      "All contexts together:", UsageRowsOf(usage.List("totals"), {{"NAME", "name"}}), style);
  if (IsTrue(At(view, {"daily"})))
    return table_of("rows", {{"DAY", "day"}, {"NAME", "name"}, {"MODEL", "model"}}) + totals;
  if (style.wide)
    return table_of("rows", {{"NAME", "name"}, {"KIND", "kind"}, {"MODEL", "model"}}) + totals;
  const std::string projects = table_of("projects", {{"PROJECT", "name"}});
  const std::string namespaces = table_of("namespaces", {{"NAMESPACE", "name"}});
  return projects + (projects.empty() || namespaces.empty() ? "" : "\n") + namespaces + totals;
}

}  // namespace amvgpu::console
