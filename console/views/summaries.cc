#include "console/views/summaries.h"

#include <algorithm>
#include <cmath>

#include "api/metadata.h"
#include "api/placeholder_pod.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/cards.h"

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

struct PodGroup {
  std::vector<const PodView*> pods;

  int Count(bool (*test)(const PodView&)) const {
    return static_cast<int>(
        std::count_if(pods.begin(), pods.end(), [&](const PodView* pod) { return test(*pod); }));
  }
};

bool Runs(const PodView& pod) {
  return pod.phase == "Running" && !pod.deleting && pod.troubles.empty();
}
bool IsStuck(const PodView& pod) {
  return !pod.finished() && !pod.deleting && HasStoppedGpuContainer(pod);
}
bool Waits(const PodView& pod) { return pod.node.empty() && !pod.finished() && !pod.deleting; }
bool HasFailed(const PodView& pod) { return pod.phase == "Failed" || !pod.troubles.empty(); }
bool Stops(const PodView& pod) { return pod.deleting; }

const char* StateOf(const PodGroup& group) {
  if (group.Count(Waits) > 0) return "Waiting";
  if (group.Count(Runs) > 0) return group.Count(IsStuck) > 0 ? "Degraded" : "Running";
  if (group.Count(HasFailed) > 0) return "Failed";
  return group.Count(Stops) > 0 ? "Stopping" : "Starting";
}

std::map<ObjectKey, PodGroup> GroupPods(const ClusterView& cluster, const std::string& ns) {
  std::map<ObjectKey, PodGroup> groups;
  for (const auto& [name, pod] : cluster.pods) {
    if ((!ns.empty() && name.ns != ns) || pod.phase == "Succeeded" || pod.belongs_to_node) continue;
    if (pod.component == kPlaceholderComponent) continue;
    if (!AsksForGpus(pod) && !pod.gated && !cluster.projects.contains(name.ns)) continue;
    const OwnerName& owner = pod.owner.owner;
    groups[owner.kind.empty() ? ObjectKey{"Pod", name.ns, name.name}
                              : ObjectKey{owner.kind, name.ns, owner.name}]
        .pods.push_back(&pod);
  }
  return groups;
}

json::object ToJson(const ClusterView& cluster, const ObjectKey& key, const PodGroup& group) {
  DeviceUsage load;
  Time created = group.pods.front()->created;
  std::string reason;
  SharedBookings shared;
  for (const PodView* pod : group.pods) {
    if (shared.Counts(*pod)) {
      for (const auto& [id, own] : UsageOf(cluster, *pod)) load += own;
    }
    created = std::min(created, pod->created);
    if (Waits(*pod)) reason = pod->condition.reason;
  }
  return {{"kind", key.kind},
          {"namespace", key.ns},
          {"name", key.name},
          {"state", StateOf(group)},
          {"reason", reason},
          {"pods", group.pods.size()},
          {"running", group.Count(Runs)},
          {"memoryMiB", load.memory.count},
          {"cus", load.cus.count},
          {"created", FormatTime(created)}};
}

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

json::array NotesOnProjects(const ClusterView& cluster) {
  json::array notes;
  if (!cluster.sees_projects)
    notes.emplace_back("Your rights show no project but your namespace's.");
  return notes;
}

json::array ListWorkloads(const ClusterView& cluster, const std::string& ns) {
  json::array workloads;
  for (const auto& [key, group] : GroupPods(cluster, ns))
    workloads.push_back(ToJson(cluster, key, group));
  return workloads;
}

}  // namespace

json::value WorkloadsView(const ClusterView& cluster) {
  return json::object{{"workloads", ListWorkloads(cluster, "")}, {"notes", NotesOn(cluster)}};
}

json::value OverviewView(const ClusterView& cluster) {
  constexpr size_t kMaxListed = 20;
  Totals all;
  std::map<std::string, Totals> by_type;
  json::array troubled;
  for (const DeviceView& card : ListCards(cluster)) {
    all.Add(card);
    by_type[card.card.type].Add(card);
    if (card.state != "Ready" && cluster.sees_nodes && troubled.size() < kMaxListed)
      troubled.push_back(console::ToJson(card));
  }
  json::array models;
  for (const auto& [type, totals] : by_type)
    models.emplace_back(totals.ToJson()).as_object()["type"] = type;

  std::map<std::string, int> states;
  json::array waiting;
  for (const auto& [key, group] : GroupPods(cluster, "")) {
    const std::string state = StateOf(group);
    ++states[state];
    if (state == "Waiting" && waiting.size() < kMaxListed)
      waiting.push_back(ToJson(cluster, key, group));
  }
  json::object totals = all.ToJson();
  totals["running"] = states["Running"];
  totals["waiting"] = states["Waiting"];
  return json::object{{"totals", std::move(totals)},
                      {"models", std::move(models)},
                      {"troubledCards", std::move(troubled)},
                      {"waitingWorkloads", std::move(waiting)},
                      {"notes", NotesOn(cluster)}};
}

StatusOr<json::value> ZonesView(const ClusterView& cluster) {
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

  return json::object{{"projects", std::move(projects)}, {"notes", NotesOnProjects(cluster)}};
}

json::value ProjectView(const ClusterView& cluster, const json::value& project,
                        const ProjectResources& resources) {
  constexpr size_t kMaxPreemptions = 20;
  json::object view = Summarise(cluster, project);
  view["workloads"] = ListWorkloads(cluster, AsString(view["name"]));
  view["members"] = resources.members.ok() ? json::value(*resources.members) : json::value();
  view["secrets"] = resources.secrets.ok() ? json::value(*resources.secrets) : json::value();
  std::vector<std::string> hidden;
  if (!cluster.only_namespace.empty() && cluster.only_namespace != AsString(view["name"]))
    hidden.emplace_back("workloads");
  if (!resources.members.ok()) hidden.emplace_back("members");
  if (!resources.secrets.ok()) hidden.emplace_back("secrets");
  json::array& notes = view["notes"].emplace_array();
  if (!hidden.empty())
    notes.emplace_back(fmt::format("Your rights do not show its {}.", Join(hidden, " or ")));
  json::array preemptions;
  for (auto event = resources.preemptions.rbegin();
       event != resources.preemptions.rend() && preemptions.size() < kMaxPreemptions; ++event)
    preemptions.push_back(json::object{{"kind", event->subject.kind},
                                       {"name", event->subject.name},
                                       {"time", FormatTime(event->time)},
                                       {"message", event->message}});
  view["preemptions"] = std::move(preemptions);
  return view;
}

}  // namespace amvgpu::console
