#include "cli/text/pages.h"

#include <chrono>

#include "api/cluster_objects.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu::console {
namespace {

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
  std::string Size(std::string_view key) const { return Has(key) ? FormatMiB(Number(key)) : "-"; }
  std::string Age(std::string_view key) const {
    const auto now = std::chrono::duration_cast<std::chrono::milliseconds>(
        std::chrono::system_clock::now().time_since_epoch());
    return FormatAge(now.count() - ReadTime(At(object, {key})));
  }
  Cell State(std::string_view key = "state") const {
    const std::string state = (*this)[key];
    const bool is_good = Contains(std::array{"Ready", "Running", "Ok", "Finished"}, state);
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

void Append(std::vector<Cell>& row, const std::vector<Cell>& more) {
  row.insert(row.end(), more.begin(), more.end());
}

std::string Section(const char* title, const Rows& rows, const Style& style) {
  return rows.size() == 1 ? ""
                          : fmt::format("\n{}\n{}", Paint(title, Tone::kStrong, style),
                                        FormatTable(rows, style, "  "));
}

std::string ShortType(std::string type) {
  for (const std::string_view word : {"AMD", "Instinct", "Radeon"}) {
    if (type.starts_with(word) && type.size() > word.size() + 1) type.erase(0, word.size() + 1);
  }
  return type;
}

std::string MemoryOf(const Entry& card, const Style& style) {
  if (!card.Has("memoryMiB")) return card.Size("bookedMiB") + " booked";
  return fmt::format(
      "{} {}/{}/{}",
      Bar(card.Number("usedMiB"), card.Number("bookedMiB"), card.Number("memoryMiB"), style),
      card.Size("usedMiB"), card.Size("bookedMiB"), card.Size("memoryMiB"));
}

std::string CusOf(const Entry& card, const Style& style) {
  if (!card.Has("cus")) return card["bookedCus"] + " booked";
  return fmt::format("{} {}/{}/{}",
                     Bar(card.Number("busyPercent") * card.Number("cus") / 100,
                         card.Number("bookedCus"), card.Number("cus"), style),
                     card.OrDash("busyPercent", "%"), card["bookedCus"], card["cus"]);
}

std::string RemarksOn(const Entry& card) {
  std::vector<std::string> remarks = SplitList(card["detail"], '\n');
  int idle = 0;
  for (const json::value& holder : card.List("holders"))
    idle += At(holder, {"state"}) == "Idle" ? 1 : 0;
  if (idle > 0) remarks.push_back(fmt::format("{} idle", idle));
  if (card.Number("outsideMiB") > 0)
    remarks.push_back(card.Size("outsideMiB") + " held outside pods");
  return Join(remarks, "; ");
}

std::vector<Cell> SliceHeader(const Style& style) {
  std::vector<Cell> row = {"NAMESPACE", "POD", "NODE", "CARD", "MEMORY USED/LIMIT", "CUS", "STATE"};
  if (style.wide) Append(row, {"CU MASK", "ENFORCED BY"});
  return row;
}

std::vector<Cell> SliceRow(const Entry& slice, const Style& style) {
  std::vector<Cell> row = {slice["namespace"], slice["pod"], slice["node"]};
  if (!slice.Has("card")) return row;
  Append(row, {slice["card"],
               fmt::format("{} {}/{}{}",
                           Bar(slice.Number("usedMiB"), slice.Number("memoryMiB"),
                               slice.Number("memoryMiB"), style),
                           slice.Size("usedMiB"), slice.Size("memoryMiB"),
                           slice.Number("burstMiB") > 0 ? "+" + slice.Size("burstMiB") : ""),
               slice.Number("cus") == 0 ? "shared" : slice["cus"], slice.State()});
  if (style.wide) Append(row, {slice.OrDash("cuMask"), slice.OrDash("enforcedBy")});
  return row;
}

Cell ActivityOf(const Entry& slice) {
  if (slice.Number("busyCus") > 0) return "on " + slice["busyCus"] + " CUs";
  if (!slice.Has("idleSeconds")) return {"unknown", Tone::kFaint};
  return FormatAge(slice.Number("idleSeconds") * 1000) + " ago";
}

Rows SliceRows(const json::array& slices, const Style& style) {
  Rows rows = {SliceHeader(style)};
  for (const json::value& slice : slices) rows.push_back(SliceRow({slice}, style));
  return rows;
}

std::string AFewOf(const json::array& names, bool all) {
  constexpr size_t kMaxNamed = 3;
  std::vector<std::string> named = AsStrings(names);
  if (all || named.size() <= kMaxNamed) return Join(named, ", ");
  named.resize(kMaxNamed);
  return fmt::format("{} and {} more", Join(named, ", "), names.size() - kMaxNamed);
}

// Starved takes the place of Ready, and stands beside any other state.
Cell ProjectState(const Entry& project) {
  if (!IsTrue(At(project.object, {"starved"}))) return project.State();
  return {project["state"] == "Ready" ? "Starved" : project["state"] + ",Starved", Tone::kBad};
}

// JSON would write 0.5 as 5E-1.
std::string WeightOf(const Entry& project) {
  const json::value& weight = At(project.object, {"weight"});
  return weight.is_double() ? fmt::format("{}", weight.get_double()) : project["weight"];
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
  return rows;
}

}  // namespace

std::string GpusPage(const json::value& view, const Style& style) {
  Rows rows = {{"NODE", "CARD", "MODEL", "MODE", "MEMORY USED/BOOKED/ALL", "CUS BUSY/BOOKED/ALL",
                "PODS", "STATE"}};
  if (style.wide) Append(rows[0], {"TEMP", "POWER", "ID", "HOLDERS"});
  for (const json::value& object : Entry{view}.List("cards")) {
    const Entry card{object};
    std::vector<std::string> holders;
    for (const json::value& holder : card.List("holders"))
      holders.push_back(Entry{holder}["namespace"] + "/" + Entry{holder}["pod"]);
    rows.push_back({card["node"], card["name"], ShortType(card["type"]), card.OrDash("profile"),
                    MemoryOf(card, style), CusOf(card, style), std::to_string(holders.size()),
                    card.State()});
    if (style.wide)
      Append(rows.back(), {card.OrDash("celsius", "C"), card.OrDash("watts", "W"), card["id"],
                           holders.empty() ? "-" : Join(holders, ",")});
    rows.back().emplace_back(RemarksOn(card), Tone::kFaint);
  }
  return rows.size() == 1 ? "" : FormatTable(rows, style);
}

std::string AdvicePage(const json::value& view, const Style& style) {
  Rows rows = {
      {"NAMESPACE", "POD", "CARD", "LIMIT", "PEAK", "OBSERVED", "SUGGESTED", "WOULD FREE"}};
  for (const json::value& object : Entry{view}.List("slices")) {
    const Entry slice{object};
    rows.push_back({slice["namespace"],
                    slice["pod"],
                    slice["node"] + "/" + slice["card"],
                    slice.Size("memoryMiB"),
                    slice.Size("peakMiB"),
                    FormatAge(slice.Number("observedSeconds") * 1000),
                    slice.Has("suggestedMiB") ? slice["suggestedMiB"] + " MiB" : "-",
                    slice.Size("freesMiB"),
                    {slice["remark"], Tone::kFaint}});
  }
  if (rows.size() == 1) return "";
  const Entry total{view};
  return FormatTable(rows, style) +
         (total.Number("freesMiB") == 0
              ? ""
              : fmt::format(
                    "\nThe suggested sizes would free {}. `kubectl amvgpu resize POD --gpumem "
                    "MIB` applies one.\n",
                    total.Size("freesMiB")));
}

std::string MovesPage(const json::value& view, const Style& style) {
  Rows rows = {{"NAMESPACE", "POD", "FROM", "TO"}};
  for (const json::value& object : Entry{view}.List("moves")) {
    const Entry move{object};
    rows.push_back({move["namespace"], move["pod"],
                    move["fromNode"] + "/" + move.OrDash("fromCards"),
                    move["toNode"] + "/" + move.OrDash("toCards")});
  }
  if (rows.size() == 1) return "";
  return FormatTable(rows, style) +
         fmt::format("\nCards that come free: {}\n", Entry{view}["freedCards"]);
}

std::string TopPage(const json::value& view, const Style& style) {
  Rows rows = {SliceHeader(style)};
  Append(rows[0], {"PEAK", "COMPUTING", "CARD BUSY"});
  for (const json::value& object : Entry{view}.List("cards")) {
    const Entry card{object};
    const Cell busy = card.OrDash("busyPercent", "%");
    for (const json::value& holder : card.List("holders"))
      Append(rows.emplace_back(SliceRow({holder}, style)),
             {Entry{holder}.Size("peakMiB"), ActivityOf({holder}), busy});
    if (card.Number("outsideMiB") == 0) continue;
    rows.push_back({"-",
                    {"(outside any pod)", Tone::kWarning},
                    card["node"],
                    card["name"],
                    card.Size("outsideMiB"),
                    "-",
                    {"Unbooked", Tone::kWarning}});
    rows.back().resize(rows[0].size() - 1, "-");
    rows.back().push_back(busy);
  }
  return rows.size() == 1 ? "" : FormatTable(rows, style);
}

std::string ExplainPage(const json::value& view, const Style& style) {
  const Entry answer{view};
  std::string text = fmt::format(
      "{}: {}\n{}\n", Paint(answer["namespace"] + "/" + answer["name"], Tone::kStrong, style),
      Paint(answer["state"], answer.State().tone, style), Wrap(answer["answer"], ""));
  if (!answer.List("details").empty()) text += "\n";
  for (const std::string& detail : AsStrings(answer.List("details")))
    text += fmt::format("  {}\n", Wrap(detail, "    "));
  text += Section(
      "Its cards:", SliceRows(answer.List("slices"), {style.colour, style.unicode, /*wide=*/true}),
      style);
  text += Section(
      "These pods use the room that it needs:", SliceRows(answer.List("holders"), style), style);
  if (!answer.List("fixes").empty())
    text += fmt::format(
        "\n{}\n",
        Paint(answer.List("fixes").size() == 1 ? "What to do:" : "Any one of these would do:",
              Tone::kStrong, style));
  for (const json::value& object : answer.List("fixes")) {
    const Entry fix{object};
    text += fmt::format("  - {}\n", Wrap(fix["what"], "    "));
    if (!fix["command"].empty())
      text += fmt::format("      {}\n", Paint(fix["command"], Tone::kFaint, style));
  }
  return text;
}

std::string DoctorPage(const json::value& view, const Style& style) {
  const std::string indent(23, ' ');
  std::string text;
  for (const json::value& object : Entry{view}.List("checks")) {
    const Entry check{object};
    const std::string nodes = AFewOf(check.List("nodes"), style.wide);
    text += fmt::format(
        "{} {:13} {}\n",
        Paint(fmt::format("{:8}", check["result"]), check.State("result").tone, style),
        check["check"], Wrap((nodes.empty() ? "" : nodes + ": ") + check["message"], indent));
    // A command gets a line of its own, however long, so that it can be pasted.
    const std::string fix = check["fix"];
    const size_t command = fix.find(": kubectl ");
    if (!fix.empty())
      text += fmt::format(
          "{}{}\n", indent,
          Wrap("Fix: " + fix.substr(0, command), indent) +
              (command == std::string::npos
                   ? ""
                   : fmt::format(":\n{}{}", indent, Printable(fix.substr(command + 2)))));
  }
  return text;
}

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
  return zones.size() == 1 ? "" : FormatTable(zones, style) + "\n" + FormatTable(nodes, style);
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
             {project.OrDash("parent"), gpus("limit"), WeightOf(project), project.OrDash("zones"),
              project.OrDash("nodes"), project["description"]});
  }
  return rows.size() == 1 ? "" : FormatTable(rows, style);
}

std::string ProjectPage(const json::value& view, const Style& style) {
  const Entry project{view};
  std::vector<std::string> models;
  for (const auto& [model, share] : AsObject(At(view, {"models"})))
    models.push_back(fmt::format("{}={}", model, AsText(share)));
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
       {"Weight:", WeightOf(project)},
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
  Rows secrets = {{"NAME", "FROM", "KEYS"}};
  Rows buckets = {{"BUCKET", "ENDPOINT", "REGION", "SECRET"}};
  for (const json::value& object : project.List("secrets")) {
    const Entry it{object};
    if (it["kind"] == "bucket")
      buckets.push_back({it["bucket"], it.OrDash("endpoint"), it.OrDash("region"), it["name"]});
    if (it["kind"] != "bucket") secrets.push_back({it["name"], it["source"], it.OrDash("keys")});
  }
  Rows preemptions = {{"AGE", "OF", "WHY"}};
  for (const json::value& object : project.List("preemptions")) {
    const Entry it{object};
    preemptions.push_back({it.Age("time"), ToLower(it["kind"]) + "/" + it["name"], it["message"]});
  }
  const char* const quota_title =
      project.List("children").empty() ? "Quota:" : "Quota, with its children:";
  return FormatTable(fields, {.colour = style.colour}) +
         Section(quota_title, QuotaRows(view), style) + Section("Workloads:", workloads, style) +
         Section("Members:", members, style) + Section("Secrets:", secrets, style) +
         Section("Storage:", buckets, style) + Section("Recent pre-emptions:", preemptions, style);
}

std::string PartitionPage(const json::value& view, const Style& style) {
  Rows rows = {{"CARD", "NOW", "WANTED", "PLAN", "DETAIL"}};
  for (const json::value& object : Entry{view}.List("cards")) {
    const Entry card{object};
    const bool waits = card["plan"] == "Switch" && !card.List("pods").empty();
    rows.push_back({card["address"], card.OrDash("profile"), card.OrDash("wanted"),
                    card.State("plan"),
                    waits ? "after " + AFewOf(card.List("pods"), style.wide) : card["detail"]});
  }
  return FormatTable(rows, style);
}

}  // namespace amvgpu::console
