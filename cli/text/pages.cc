#include "cli/text/pages.h"

#include "base/text.h"
#include "cli/text/entry.h"

namespace amvgpu::console {
namespace {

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
  return "not for " + FormatAge(slice.Number("idleSeconds") * 1000);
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
  LeadWithContexts(view, Entry{view}.List("cards"), rows);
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
    for (const json::value& holder : card.List("holders")) {
      Append(rows.emplace_back(SliceRow({holder}, style)),
             {Entry{holder}.Size("peakMiB"), ActivityOf({holder}), busy});
      if (card["state"] == "Unhealthy" || card["state"] == "Missing")
        rows.back().emplace_back("its card is " + ToLower(card["state"]), Tone::kBad);
    }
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
