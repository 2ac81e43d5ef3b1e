#include "console/views/probe.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/cards.h"
#include "model/cu_set.h"

namespace amvgpu::console {
namespace {

using Result = Finding::Result;

constexpr const char* kReportIt =
    "keep untrusted slices off this node, and send this report with a bug report";

// One part of the log: lines of a name and a value.
struct Report {
  StringMap values;
  std::vector<std::string> queues;

  const std::string& operator[](const char* name) const { return ValueOf(values, name); }
};

std::map<std::string, Report> ReadParts(const std::string& log) {
  std::map<std::string, Report> parts;
  Report* report = &parts["slice"];
  for (const std::string& line : SplitList(log, '\n')) {
    const std::string name = line.substr(0, line.find(' '));
    const std::string value = line.substr(line.find(' ') + 1);
    if (name == "part") report = &parts[value];
    if (name == "queue") report->queues.push_back(value);
    report->values[name] = value;
  }
  return parts;
}

Finding JudgeMemory(const Report& slice) {
  const bool holds = slice["total"] == std::to_string(ProbePlan::kMemory.count) &&
                     slice["within"] == "granted" && slice["beyond"] == "refused";
  return {
      holds ? Result::kOk : Result::kProblem, "probe-memory",
      fmt::format(
          "with a limit of {} MiB, HIP sees {}; half of the limit is {}, and more than all is {}",
          ProbePlan::kMemory.count, slice["total"], slice["within"], slice["beyond"]),
      holds ? "" : kReportIt};
}

Finding JudgeMask(const Report& slice, size_t granted) {
  if (slice["traced"] != "yes")
    return {Result::kSkipped, "probe-mask", "the pod may not trace its own child",
            "allow ptrace on this node"};
  const auto differs = [&](const std::string& cus) { return cus != std::to_string(granted); };
  const bool holds =
      granted > 0 && !slice.queues.empty() && FindIf(slice.queues, differs) == nullptr;
  return {
      holds ? Result::kOk : Result::kProblem, "probe-mask",
      holds ? fmt::format("the driver took a mask of {} CUs for each of {} queues", granted,
                          slice.queues.size())
            : fmt::format("{} CUs are granted, but the queues' masks have [{}], where 0 is no mask",
                          granted, Join(slice.queues, ", ")),
      holds ? "" : kReportIt};
}

Finding JudgeCap(const ProbePlan& plan, const Report& cap) {
  if (plan.beyond_cap == MiB{})
    return {Result::kSkipped, "probe-dmem", "the node has no dmem caps"};
  if (cap["within"] != "granted")
    return {Result::kProblem, "probe-dmem",
            "without the hook, HIP gets no memory at all. " + cap["error"], kReportIt};
  const bool holds = cap["beyond"] == "refused";
  if (holds && ParseNumber<std::int64_t>(cap["free"]).value_or(0) < plan.beyond_cap.count)
    return {Result::kSkipped, "probe-dmem",
            "the card is too full to tell a cap from a lack of memory",
            "try again when it is less busy"};
  return {holds ? Result::kOk : Result::kProblem, "probe-dmem",
          fmt::format("without the hook, {} MiB are {}", plan.beyond_cap.count, cap["beyond"]),
          holds ? "" : kReportIt};
}

// 0.2.0 does not publish it, so its arguments are read.
MiB HeadroomOf(const NodeView& node, const PodView& plugin) {
  if (node.status && node.status->dmem_headroom > MiB{}) return node.status->dmem_headroom;
  constexpr std::string_view kFlag = "--dmem-headroom=";
  const std::string* const flag =
      FindIf(plugin.arguments, [&](const std::string& it) { return it.starts_with(kFlag); });
  return {flag == nullptr ? 0 : ParseNumber<std::int64_t>(flag->substr(kFlag.size())).value_or(0)};
}

}  // namespace

StatusOr<ProbePlan> PlanProbe(const ClusterView& cluster, const std::string& node_name) {
  constexpr MiB kMargin{512};
  const NodeView* const node = Find(cluster.nodes, node_name);
  const std::vector<const PodView*> plugins = OwnPods(cluster, "plugin");
  const PodView* const* const plugin =
      FindIf(plugins, [&](const PodView* it) { return it->node == node_name && it->ready; });
  if (node == nullptr || !node->status || plugin == nullptr)
    return Unavailable("no ready plugin is to be seen on this node");
  if (node->status->mode == "exclusive")
    return Unavailable("exclusive mode has no slices, and so no limits to test");

  const MiB beyond_cap = node->status->no_dmem.empty()
                             ? ProbePlan::kMemory + HeadroomOf(*node, **plugin) + kMargin
                             : MiB{};
  const Request request{.devices = 1, .memory = ProbePlan::kMemory, .cores = ProbePlan::kCores};
  for (const DeviceView& seen : ListCards(cluster)) {
    const Device& card = seen.card;
    if (seen.node != node_name || seen.state != "Ready" || seen.booked.slots >= card.slots ||
        seen.booked.unmasked > 0 || seen.booked.cus + request.CusOn(card) > card.cus ||
        seen.booked.memory + std::max(beyond_cap, ProbePlan::kMemory) > card.memory)
      continue;
    return ProbePlan{
        (*plugin)->image, card.id, card.is_apu ? MiB{} : beyond_cap,
        fmt::format("{} at {} ({}, {} MiB, {} CUs); {}; amdgpu {}; amvgpu {} in {} mode", card.type,
                    seen.name, seen.profile.empty() ? "no modes" : seen.profile, card.memory.count,
                    card.cus.count, node->system,
                    node->labels.contains("amd.com/gpu.driver-version")
                        ? node->labels.at("amd.com/gpu.driver-version")
                        : "of the kernel",
                    node->status->release, node->status->mode)};
  }
  return Unavailable("no card has a quarter of its CUs and {} MiB free",
                     std::max(beyond_cap, ProbePlan::kMemory).count);
}

Findings JudgeProbe(const ProbePlan& plan, const std::string& log, const StringMap& annotations) {
  std::map<std::string, Report> parts = ReadParts(log);
  const Report& slice = parts["slice"];
  if (slice["beyond"].empty())
    return {{Result::kProblem, "probe",
             fmt::format("on {}, the probe has failed: {}", plan.machine,
                         Join(SplitList(log, '\n'), "; ")),
             "with --probe-image, name an image whose ROCm supports this card"}};
  const json::value masks =
      ParseJson(ValueOf(annotations, names::kAllocatedCus)).value_or(json::value());
  return {{Result::kOk, "probe", fmt::format("{}; HIP {}", plan.machine, slice["hip"])},
          JudgeMemory(slice),
          JudgeMask(slice, ParseCuList(AsString(At(masks, {plan.card}))).value_or(CuSet()).count()),
          JudgeCap(plan, parts["cap"])};
}

}  // namespace amvgpu::console
