#include "console/views/notes.h"

#include "base/collections.h"

namespace amvgpu::console {

// A Project's status and its report keep their last figures when nobody writes them.
json::array NotesOnCoordinator(const ClusterView& cluster) {
  json::array notes;
  const auto needs_one = [](const auto& it) {
    return it.second.status && it.second.status->mode == "coordinator";
  };
  const auto is_ready = [](const PodView* it) { return it->ready; };
  if (cluster.sees_all() && FindIf(cluster.nodes, needs_one) != nullptr &&
      FindIf(OwnPods(cluster, "coordinator"), is_ready) == nullptr)
    notes.emplace_back(
        "No coordinator is ready. No GPU pod is placed, and the figures of projects are out of "
        "date. `kubectl amvgpu doctor` says more.");
  if (!cluster.report || cluster.now < cluster.report->time + kReportIsLateAfter) return notes;
  // While a pod holds a card, each report differs from the last.
  const auto held_a_card = [](const auto& it) { return !it.second.use.empty(); };
  const auto holds_a_card = [&](const auto& it) {
    return !it.second.allocations.empty() && it.second.created < cluster.now - kReportIsLateAfter;
  };
  if (cluster.now > cluster.report->time + kUnchangedReportPeriod + kReportIsLateAfter ||
      FindIf(cluster.report->nodes, held_a_card) != nullptr ||
      FindIf(cluster.pods, holds_a_card) != nullptr)
    notes.emplace_back(fmt::format(
        "The project's report is from {}, so its figures may be out of date. The coordinator may "
        "be down.",
        FormatTime(cluster.report->time)));
  return notes;
}

json::array NotesOn(const ClusterView& cluster) {
  json::array notes = NotesOnCoordinator(cluster);
  if (!cluster.only_namespace.empty())
    notes.emplace_back(
        fmt::format("Your rights show only the pods of namespace {}.", cluster.only_namespace));
  if (!cluster.sees_nodes)
    notes.emplace_back(
        cluster.report ? "Its cards and their use are from the project's report, which is renewed "
                         "twice a minute."
                       : "Your rights do not show nodes, and so not the cards' sizes and health.");
  if (cluster.report && cluster.report->nodes_left_out > 0)
    notes.emplace_back(
        fmt::format("That report has no room for {} nodes.", cluster.report->nodes_left_out));
  if (!cluster.why_no_use.empty()) notes.emplace_back(cluster.why_no_use);
  return notes;
}

json::array NotesOnProjects(const ClusterView& cluster) {
  json::array notes = NotesOnCoordinator(cluster);
  if (!cluster.sees_projects)
    notes.emplace_back("Your rights show no project but your namespace's.");
  return notes;
}

}  // namespace amvgpu::console
