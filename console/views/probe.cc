#include "console/views/probe.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/cards.h"
#include "console/views/probe_checks.h"
#include "model/cu_set.h"

namespace amvgpu::console {
namespace {

using Result = Finding::Result;

Finding ToFinding(const ProbeCheck& check) {
  using enum ProbeCheck::Verdict;
  constexpr std::array kVerdicts = {"pass", "fail", "unknown"};
  Finding finding{Result::kOk, "probe-" + check.name, check.measured, check.fix};
  if (check.verdict == kFail) {
    finding.result = check.is_limit ? Result::kProblem : Result::kWarning;
    finding.message =
        fmt::format("{}: {}. Expected: {}", check.reason, check.measured, check.expected);
    finding.fix = fmt::format("{}send the output of -o json with a bug report",
                              check.is_limit ? "keep untrusted slices off this node, and " : "");
  } else if (check.verdict == kUnknown) {
    finding.result = Result::kSkipped;
    finding.message = check.reason + (check.measured.empty() ? "" : ": " + check.measured);
  }
  finding.details = {{"expected", check.expected},
                     {"measured", check.measured},
                     {"verdict", kVerdicts.at(static_cast<size_t>(check.verdict))},
                     {"reason", check.reason}};
  return finding;
}

// 0.2.0 does not publish it, so its arguments are read.
MiB HeadroomOf(const NodeView& node, const PodView& plugin) {
  if (node.status && node.status->dmem_headroom > MiB{}) return node.status->dmem_headroom;
  return {ParseNumber<std::int64_t>(FlagOf(plugin, "dmem-headroom")).value_or(0)};
}

ProbePlan PlanOn(const DeviceView& device, const NodeView& node, const PodView& plugin,
                 const ClusterView& cluster) {
  const Device& card = device.card;
  const NodeStatus& status = *node.status;
  const std::string& driver = ValueOf(node.labels, "amd.com/gpu.driver-version");
  return {.own_image = plugin.image,
          .card = card,
          .machine = fmt::format(
              "{} at {} ({}, {} MiB, {} CUs); {}; amdgpu {}; amvgpu {} in {} mode", card.type,
              device.name, device.profile.empty() ? "no modes" : device.profile, card.memory.count,
              card.cus.count, node.system, driver.empty() ? "of the kernel" : driver,
              status.release, status.mode),
          .facts = {{"system", node.system},
                    {"model", card.type},
                    {"device", device.name},
                    {"deviceId", card.facts.device_id},
                    {"deviceMiB", card.memory.count},
                    {"deviceCUs", card.cus.count},
                    {"modes", device.profile},
                    {"apu", card.is_apu},
                    {"virtualFunction", card.is_virtual_function},
                    {"otherSlices", device.booked.slots},
                    {"plugin", status.release},
                    {"pluginMode", status.mode},
                    {"pluginArguments", ToJsonArray(plugin.arguments)},
                    {"delivery",
                     SettingsOf(cluster).delivery == Delivery::kDra ? "dra" : "device-plugin"},
                    {"noDmem", status.no_dmem}}};
}

// What the probe has not said is "".
json::object AllFacts(const ProbePlan& plan, const ProbeParts& parts, const std::string& cus,
                      const StringMap& annotations) {
  const ProbePart& machine = PartOf(parts, "machine");
  const ProbePart& hip = PartOf(parts, "slice");
  json::object facts = plan.facts;
  facts["kernel"] = machine["kernel"];
  facts["driver"] = machine["amdgpu"].empty() ? plan.card.facts.driver_version : machine["amdgpu"];
  facts["firmware"] = machine["firmware"];
  facts["kfdInterface"] = machine["kfd"];
  facts["drmInterface"] = machine["drm"];
  facts["gfxTargetVersion"] = machine.Number("gfx").value_or(plan.card.facts.gfx_version);
  facts["hip"] = hip["hip"] + (hip["hip-build"].empty() ? "" : "." + hip["hip-build"]);
  facts["rocr"] = hip["rocr"];
  facts["sliceMiB"] = ProbePlan::kMemory.count;
  facts["sliceCUs"] = cus;
  facts["enforcedBy"] = ValueOf(annotations, names::kEnforcedBy);
  return facts;
}

}  // namespace

StatusOr<ProbePlan> PlanProbe(const ClusterView& cluster, const std::string& node_name) {
  constexpr MiB kOverCap{64};
  // What the trial of hipMalloc holds if no limit works.
  constexpr MiB kOverLimit{ProbePlan::kMemory.count * 5 / 4};
  const NodeView* const node = Find(cluster.nodes, node_name);
  const std::vector<const PodView*> plugins = OwnPods(cluster, "plugin");
  const PodView* const* const plugin =
      FindIf(plugins, [&](const PodView* it) { return it->node == node_name && it->ready; });
  if (node == nullptr || !node->status || plugin == nullptr)
    return Unavailable("no ready plugin is to be seen on this node");
  if (node->status->mode == "exclusive")
    return Unavailable("exclusive mode has no slices, and so no limits to test");

  const std::string& no_dmem = node->status->no_dmem;
  const MiB beyond_cap =
      no_dmem.empty() ? ProbePlan::kMemory + HeadroomOf(*node, **plugin) + kOverCap : MiB{};
  const MiB needed = std::max(beyond_cap, kOverLimit);
  const Request request{.devices = 1, .memory = ProbePlan::kMemory, .cores = ProbePlan::kCores};
  for (const DeviceView& seen : ListCards(cluster)) {
    const Device& card = seen.card;
    if (seen.node != node_name || seen.state != "Ready" || seen.booked.slots >= card.slots ||
        seen.booked.unmasked > 0 || seen.booked.cus + request.CusOn(card) > card.cus ||
        seen.booked.memory + needed > card.memory)
      continue;
    ProbePlan plan = PlanOn(seen, *node, **plugin, cluster);
    plan.no_cap = !no_dmem.empty() ? "the node has no dmem caps: " + no_dmem
                  : card.is_apu    ? "dmem does not cover the system memory that an APU uses"
                                   : "";
    if (plan.no_cap.empty()) plan.beyond_cap = beyond_cap;
    return plan;
  }
  return Unavailable("no card has a quarter of its CUs and {} MiB free", needed.count);
}

Findings JudgeProbe(const ProbePlan& plan, const std::string& log, const StringMap& annotations) {
  const ProbeParts parts = ReadProbeLog(log);
  const json::value masks =
      ParseJson(ValueOf(annotations, names::kAllocatedCus)).value_or(json::value());
  const std::string cus = AsString(At(masks, {plan.card.id}));
  Findings findings = {
      {.result = Result::kOk,
       .check = "probe",
       .message = fmt::format("{}; HIP {}", plan.machine, PartOf(parts, "slice")["hip"]),
       .details = {{"machine", AllFacts(plan, parts, cus, annotations)},
                   {"log", ToJsonArray(SplitList(log, '\n'))}}}};
  if (PartOf(parts, "slice")["beyond"].empty()) {
    findings[0].result = Result::kProblem;
    findings[0].message = fmt::format("on {}, the probe has failed: {}", plan.machine,
                                      Join(SplitList(log, '\n'), "; "));
    findings[0].fix = "with --probe-image, name an image whose ROCm supports this card";
    return findings;
  }
  const ProbedSlice slice{
      .memory = ProbePlan::kMemory,
      .beyond_cap = plan.beyond_cap,
      .no_cap = plan.no_cap,
      .cus = Cus{static_cast<std::int64_t>(ParseCuList(cus).value_or(CuSet()).count())},
      .device_cus = plan.card.cus,
      .cus_per_wgp = plan.card.cus_per_wgp,
      .cu_unit = plan.card.cu_unit};
  for (const ProbeCheck& check : CheckProbe(slice, parts)) findings.push_back(ToFinding(check));
  return findings;
}

}  // namespace amvgpu::console
