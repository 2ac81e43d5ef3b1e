#include "console/live/inspection.h"

#include "api/names.h"
#include "api/registration.h"
#include "base/text.h"
#include "console/live/helper_pod.h"
#include "console/views/probe.h"

namespace amvgpu::console {

Finding InspectNode(Session& session, const std::string& node, const std::string& image) {
  using Result = Finding::Result;
  // KFD hides a GPU from a process that may not open its render node.
  const json::object container = {
      {"name", "inspect"},
      {"image", image},
      {"args", json::array({"inspect", "--log-level=warning", "--output=json"})},
      {"securityContext", json::object{{"privileged", true}}}};
  const StatusOr<HelperPodReport> report = RunHelperPod(
      session, session.ns(), {{"nodeName", node}, {"containers", json::array({container})}});
  if (!report.ok())
    return {Result::kProblem,
            "driver",
            Message(report.status()),
            "check the image's name, and with -n name a namespace that allows privileged pods",
            {node}};

  std::vector<std::string> complaints;
  size_t gpus = 0;
  for (const std::string& line : SplitList(report->log, '\n')) {
    const StatusOr<std::vector<Device>> cards = DecodeDevices(line);
    if (cards.ok()) gpus = cards->size();
    if (!cards.ok()) complaints.push_back(line);
  }
  if (gpus > 0 && complaints.empty())
    return {Result::kOk,
            "driver",
            fmt::format("the driver lists {} GPUs, and their device nodes exist", gpus),
            "",
            {node}};
  return {Result::kProblem,
          "driver",
          complaints.empty() ? "the driver lists no GPU" : Join(complaints, "; "),
          "load the amdgpu driver, on a kernel with CONFIG_HSA_AMD",
          {node}};
}

Findings ProbeNode(Session& session, const std::string& node, const std::string& image) {
  using Result = Finding::Result;
  const StatusOr<ProbePlan> plan =
      session.Look([&](const ClusterView& cluster) { return PlanProbe(cluster, node); });
  if (!plan.ok()) return {{Result::kProblem, "probe", "it cannot run: " + Message(plan.status())}};

  const json::array mounts({json::object{{"name", "probe"}, {"mountPath", "/probe"}}});
  const json::object copier = {{"name", "copy"},
                               {"image", plan->own_image},
                               {"command", ToJsonArray({"amvgpu-probe", "copy", "/probe/run"})},
                               {"volumeMounts", mounts}};
  const json::object limits = {{names::kGpu, 1},
                               {names::kGpuMemory, ProbePlan::kMemory.count},
                               {names::kGpuCores, ProbePlan::kCores.count}};
  const json::object slice = {
      {"name", "main"},
      {"image", image},
      {"command", ToJsonArray({"/probe/run", "slice", std::to_string(ProbePlan::kMemory.count),
                               std::to_string(plan->beyond_cap.count)})},
      {"resources", json::object{{"limits", limits}}},
      {"volumeMounts", mounts}};
  // The card's id leads it to the node. Without the preload file, the probe of 0.2.0 can shed
  // the hook.
  const StatusOr<HelperPodReport> report = RunHelperPod(
      session, session.NamespaceForPods(),
      {{"initContainers", json::array({copier})},
       {"containers", json::array({slice})},
       {"volumes", json::array({json::object{{"name", "probe"}, {"emptyDir", json::object()}}})}},
      {{names::kUseId, plan->card.id}, {names::kPreloadFile, "false"}});
  if (report.ok()) return JudgeProbe(*plan, report->log, report->annotations);
  return {{Result::kProblem, "probe", Message(report.status()),
           "check --probe-image, and that the namespace of -n can pull it and amvgpu's image"}};
}

}  // namespace amvgpu::console
