#include "cli/live/inspection.h"

#include "base/text.h"
#include "cli/live/errand.h"

namespace amvgpu::cli {

Finding InspectNode(Session& session, const std::string& node, const std::string& image) {
  using Result = Finding::Result;
  // KFD hides a GPU from a process that may not open its render node.
  const json::object container = {
      {"name", "inspect"},
      {"image", image},
      {"args", json::array({"inspect", "--log-level=warning", "--output=json"})},
      {"securityContext", json::object{{"privileged", true}}}};
  const StatusOr<ErrandReport> report = RunErrand(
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
    const StatusOr<std::vector<Card>> cards = DecodeCards(line);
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

}  // namespace amvgpu::cli
