#include "console/views/reported.h"

#include "api/names.h"

namespace amvgpu::console {

std::map<std::string, NodeView> NodesIn(const ProjectReport& report) {
  std::map<std::string, NodeView> nodes;
  for (const auto& [name, reported] : report.nodes) {
    NodeView& node = nodes[name];
    node.name = name;
    node.state = reported.state;
    node.offer = reported.offer;
    if (reported.offers_gpus) node.allocatable[names::kGpu] = "1";
    // The report may be older than a pod, so a card that it lacks must not count as gone.
    NodeStatus status{.mode = "coordinator", .problem = {NodeProblem::Reason::kOther}};
    for (const auto& [address, health] : reported.faults)
      status.cards.push_back({{address}, health});
    node.status = std::move(status);
  }
  return nodes;
}

std::map<std::string, NodeUse> UseIn(const ProjectReport& report) {
  std::map<std::string, NodeUse> use;
  for (const auto& [name, reported] : report.nodes) use[name] = reported.use;
  return use;
}

}  // namespace amvgpu::console
