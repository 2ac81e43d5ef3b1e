#include "console/views/summaries.h"

#include <algorithm>
#include <cmath>

#include "api/metadata.h"
#include "api/project.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/notes.h"
#include "console/views/workloads.h"

namespace amvgpu::console {
namespace {

double Rounded(double cards) { return std::round(cards * 1000) / 1000; }

double Fraction(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

struct Totals {
  double gpus = 0;
  double unusable = 0;
  double booked = 0;
  double busy = 0;
  std::int64_t memory = 0;
  std::int64_t booked_memory = 0;
  std::optional<std::int64_t> used_memory;
  int idle_slices = 0;

  void Add(const DeviceView& seen) {
    const Device& card = seen.card;
    const double size = card.memory > MiB{} ? 1.0 / card.parts : 0;
    gpus += size;
    if (seen.state != "Ready" && seen.state != "Degraded") unusable += size;
    booked += size * std::max(Fraction(seen.booked.memory.count, card.memory.count),
                              Fraction(seen.booked.cus.count, card.cus.count));
    busy +=
        Fraction(seen.use->busy_percent.value_or(0), 100);  // only a card's first partition has it
    memory += card.memory.count;
    booked_memory += seen.booked.memory.count;
    if (seen.use->used) used_memory = used_memory.value_or(0) + *seen.use->used;
    for (const Holder& holder : seen.holders)
      idle_slices += holder.State() == std::string_view("Idle") ? 1 : 0;
  }

  json::object ToJson() const {
    return {{"gpus", Rounded(gpus)},
            {"unusableGpus", Rounded(unusable)},
            {"bookedGpus", Rounded(booked)},
            {"busyGpus", used_memory ? json::value(Rounded(busy)) : json::value()},
            {"memoryMiB", memory},
            {"bookedMiB", booked_memory},
            {"usedMiB", OrNull(used_memory)},
            {"idleSlices", idle_slices}};
  }
};

// Those that the user may see.
json::array ChildrenOf(const ClusterView& cluster, const json::value& parent) {
  const json::value& parent_name = At(parent, {"metadata", "name"});
  json::array children;
  for (const auto& [name, project] : cluster.projects) {
    if (At(project, {"spec", "parent"}) == parent_name) children.emplace_back(name);
  }
  return children;
}

json::object Summarise(const ClusterView& cluster, const json::value& project) {
  const json::value& ready = FindCondition(project, "Ready");
  const json::value& starved = FindCondition(project, "Starved");
  const bool is_starved = At(starved, {"status"}) == "True";
  const json::value& weight = At(project, {"spec", "weight"});
  return {
      {"name", At(project, {"metadata", "name"})},
      {"created", At(project, {"metadata", "creationTimestamp"})},
      {"description", AsString(At(project, {"spec", "description"}))},
      {"quota", AsObject(At(project, {"spec", "quota"}))},
      {"limit", AsObject(At(project, {"spec", "limit"}))},
      {"parent", AsString(At(project, {"spec", "parent"}))},
      {"children", ChildrenOf(cluster, project)},
      {"weight", weight.is_number() ? weight : json::value(1)},
      {"minRunSeconds", AsInteger(At(project, {"spec", "minRunSeconds"})).value_or(0)},
      {"idleTimeoutSeconds", AsInteger(At(project, {"spec", "idleTimeoutSeconds"})).value_or(0)},
      {"models", AsObject(At(project, {"spec", "models"}))},
      {"zones", AsArray(At(project, {"spec", "zones"}))},
      {"nodes", AsArray(At(project, {"spec", "nodes"}))},
      {"ensured", AsObject(At(project, {"status", "ensured"}))},
      {"used", AsObject(At(project, {"status", "used"}))},
      {"borrowed", AsObject(At(project, {"status", "borrowed"}))},
      {"running", AsInteger(At(project, {"status", "running"})).value_or(0)},
      {"waiting", AsInteger(At(project, {"status", "waiting"})).value_or(0)},
      {"state", ready.is_null() ? "New" : AsString(At(ready, {"reason"}))},
      {"detail", At(ready, {"status"}) == "False" ? AsString(At(ready, {"message"})) : ""},
      {"starved", is_starved},
      {"starvedMessage", is_starved ? AsString(At(starved, {"message"})) : ""}};
}

// Each project after its parent, with how far below the top it is.
void AddSubtree(const std::multimap<std::string, std::string>& children, const std::string& name,
                int depth, std::set<std::string>& listed, json::array& tree) {
  if (!listed.insert(name).second) return;
  tree.push_back({{"name", name}, {"depth", depth}});
  for (auto [it, end] = children.equal_range(name); it != end; ++it)
    AddSubtree(children, it->second, depth + 1, listed, tree);
}

json::array TreeOf(const ClusterView& cluster) {
  std::multimap<std::string, std::string> children;
  for (const auto& [name, project] : cluster.projects) {
    const std::string parent = AsString(At(project, {"spec", "parent"}));
    children.emplace(cluster.projects.contains(parent) ? parent : "", name);
  }
  std::set<std::string> listed;
  json::array tree;
  for (auto [it, end] = children.equal_range(""); it != end; ++it)
    AddSubtree(children, it->second, 0, listed, tree);
  // What remains has parents that form a circle.
  for (const auto& [name, project] : cluster.projects) AddSubtree(children, name, 0, listed, tree);
  return tree;
}

json::array NewestOf(const std::vector<EventView>& events) {
  constexpr size_t kMaxEvents = 20;
  json::array newest;
  for (auto it = events.rbegin(); it != events.rend() && newest.size() < kMaxEvents; ++it)
    newest.push_back({{"kind", it->subject.kind},
                      {"name", it->subject.name},
                      {"time", FormatTime(it->time)},
                      {"message", it->message}});
  return newest;
}

json::value ReportedZones(const ClusterView& cluster) {
  json::array zones;
  for (const auto& [name, zone] : cluster.report->zones)
    zones.push_back({{"name", name},
                     {"ready", zone.ready},
                     {"unready", zone.total - zone.ready},
                     {"total", zone.total},
                     {"gpus", zone.gpus / kWholeCard},
                     {"nodes", json::array()}});
  json::array notes = NotesOnProjects(cluster);
  notes.emplace_back("These are the GPU nodes that may serve it.");
  return json::object{{"label", cluster.report->zone_label},
                      {"zones", std::move(zones)},
                      {"projects", json::array()},
                      {"notes", std::move(notes)}};
}

}  // namespace

json::value OverviewView(const ClusterView& cluster) {
  constexpr size_t kMaxListed = 20;
  Totals all;
  std::map<std::string, Totals> by_type;
  json::array troubled;
  for (const DeviceView& card : ListCards(cluster)) {
    all.Add(card);
    by_type[card.card.type].Add(card);
    if (card.state != "Ready" && card.state != "Unknown" && troubled.size() < kMaxListed)
      troubled.push_back(console::ToJson(card));
  }
  json::array models;
  for (const auto& [type, totals] : by_type)
    models.emplace_back(totals.ToJson()).as_object()["type"] = type;

  json::array waiting;
  for (const auto& [top, group] : GroupByTopOwner(cluster, "")) {
    if (waiting.size() == kMaxListed) break;
    json::object row = ToJson(cluster, top, group);
    if (row["state"] == "Waiting" || row["state"] == "Refused") waiting.push_back(std::move(row));
  }
  const WorkloadTally tally = TallyWorkloads(cluster);
  json::object totals = all.ToJson();
  totals["running"] = tally.running;
  totals["waiting"] = tally.waiting;
  return json::object{{"totals", std::move(totals)},
                      {"models", std::move(models)},
                      {"troubledCards", std::move(troubled)},
                      {"waitingWorkloads", std::move(waiting)},
                      {"notes", NotesOn(cluster)}};
}

StatusOr<json::value> ZonesView(const ClusterView& cluster) {
  if (!cluster.sees_nodes && cluster.report) return ReportedZones(cluster);
  if (!cluster.sees_nodes)
    return Error(StatusCode::kPermissionDenied, "zones need the right to list nodes");
  const std::string label = SettingsOf(cluster).zone_label;
  std::map<std::string, std::string> assigned;
  json::array projects;
  for (const auto& [name, project] : cluster.projects) {
    projects.emplace_back(name);
    for (const std::string& node : AsStrings(At(project, {"spec", "nodes"}))) assigned[node] = name;
  }
  std::map<std::string, std::vector<const NodeView*>> by_zone;
  for (const auto& [name, node] : cluster.nodes)
    by_zone[ValueOf(node.labels, label)].push_back(&node);

  json::array zones;
  for (const auto& [zone, members] : by_zone) {
    json::array nodes;
    size_t ready = 0;
    double zone_gpus = 0;
    for (const NodeView* node : members) {
      double gpus = 0;
      for (const Device& card : node->offer.devices) gpus += 1.0 / card.parts;
      zone_gpus += gpus;
      ready += node->state == NodeState::kReady ? 1 : 0;
      nodes.push_back(json::object{{"name", node->name},
                                   {"state", NameOf(node->state)},
                                   {"created", FormatTime(node->created)},
                                   {"gpus", std::llround(gpus)},
                                   {"project", ValueOf(assigned, node->name)}});
    }
    zones.push_back(json::object{{"name", zone},
                                 {"ready", ready},
                                 {"unready", members.size() - ready},
                                 {"total", members.size()},
                                 {"gpus", std::llround(zone_gpus)},
                                 {"nodes", std::move(nodes)}});
  }
  return json::object{{"label", label},
                      {"zones", std::move(zones)},
                      {"projects", std::move(projects)},
                      {"notes", NotesOnProjects(cluster)}};
}

json::value ProjectsView(const ClusterView& cluster) {
  json::array projects;
  for (const auto& [name, project] : cluster.projects)
    projects.push_back(Summarise(cluster, project));
  return json::object{{"projects", std::move(projects)},
                      {"tree", TreeOf(cluster)},
                      {"notes", NotesOnProjects(cluster)}};
}

json::value ProjectView(const ClusterView& cluster, const json::value& project,
                        const ProjectResources& resources) {
  json::object view = Summarise(cluster, project);
  view["spec"] = AsObject(At(project, {"spec"}));
  view["modelUse"] = AsObject(At(project, {"status", "models"}));
  json::array workloads;
  for (const auto& [top, group] : GroupByTopOwner(cluster, AsString(view["name"])))
    workloads.push_back(ToJson(cluster, top, group));
  view["workloads"] = std::move(workloads);
  view["members"] = resources.members.ok() ? json::value(*resources.members) : json::value();
  view["secrets"] = resources.secrets.ok() ? json::value(*resources.secrets) : json::value();
  std::vector<std::string> hidden;
  if (!cluster.only_namespace.empty() && cluster.only_namespace != AsString(view["name"]))
    hidden.emplace_back("workloads");
  if (!resources.members.ok()) hidden.emplace_back("members");
  if (!resources.secrets.ok()) hidden.emplace_back("secrets");
  json::array notes = NotesOnCoordinator(cluster);
  if (!hidden.empty())
    notes.emplace_back(fmt::format("Your rights do not show its {}.", Join(hidden, " or ")));
  view["notes"] = std::move(notes);
  view["preemptions"] = NewestOf(resources.preemptions);
  view["causedPreemptions"] = NewestOf(resources.caused_preemptions);
  return view;
}

}  // namespace amvgpu::console
