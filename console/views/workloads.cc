#include "console/views/workloads.h"

#include <algorithm>

#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/notes.h"

namespace amvgpu::console {
namespace {

bool Runs(const PodView* pod) {
  return pod->phase == "Running" && !pod->deleting && pod->troubles.empty();
}
bool IsStuck(const PodView* pod) {
  return !pod->finished() && !pod->deleting && HasStoppedGpuContainer(*pod);
}
bool Waits(const PodView* pod) { return pod->node.empty() && !pod->finished() && !pod->deleting; }
// As in a Project's status, a stuck pod counts as waiting.
bool CountsAsRunning(const PodView* pod) {
  return !pod->node.empty() && !pod->finished() && !IsStuck(pod);
}
bool CountsAsWaiting(const PodView* pod) { return Waits(pod) || IsStuck(pod); }
bool HasFailed(const PodView* pod) { return pod->phase == "Failed" || !pod->troubles.empty(); }
bool Stops(const PodView* pod) { return pod->deleting; }

// With the reason.
std::pair<const char*, std::string> StateOf(const ClusterView& cluster, const OwnedPods& group) {
  const auto any = [&](bool (*test)(const PodView*)) { return FindIf(group.pods, test); };
  for (const ObjectKey& key : group.without_pods) {
    if (!RefusalOf(cluster, key).empty()) return {"Refused", "FailedCreate"};
  }
  if (const PodView* const* const pod = any(Waits)) return {"Waiting", (*pod)->condition.reason};
  if (any(Runs) != nullptr) return {any(IsStuck) != nullptr ? "Degraded" : "Running", ""};
  for (const ObjectKey& key : group.without_pods) {
    if (cluster.owners.at(key).is_preempted) return {"Waiting", "Preempted"};
    if (cluster.owners.at(key).is_suspended) return {"Suspended", ""};
  }
  if (any(HasFailed) != nullptr) return {"Failed", ""};
  return {any(Stops) != nullptr ? "Stopping" : "Starting", ""};
}

bool Matches(const ClusterView& cluster, const ObjectKey& top, const OwnedPods& group,
             const std::string& search) {
  const auto has = [&](const std::string& text) { return Mentions(ToLower(text), search); };
  const auto [state, reason] = StateOf(cluster, group);
  const auto pod_matches = [&](const PodView* pod) {
    return has(pod->name.Text()) || has(pod->owner.owner.name) ||
           (Waits(pod) && has(pod->condition.reason));
  };
  return has(top.ns + "/" + top.name) || has(top.kind + "/" + top.name) || has(state) ||
         has(reason) || FindIf(group.pods, pod_matches) != nullptr;
}

}  // namespace

json::object ToJson(const ClusterView& cluster, const ObjectKey& top, const OwnedPods& group) {
  DeviceUsage load;
  Time created = cluster.now;
  SharedBookings shared;
  for (const PodView* pod : group.pods) {
    if (shared.Counts(*pod)) {
      for (const auto& [id, own] : UsageOf(cluster, *pod)) load += own;
    }
    created = std::min(created, pod->created);
  }
  for (const ObjectKey& key : group.without_pods)
    created = std::min(created, cluster.owners.at(key).created);
  const auto [state, reason] = StateOf(cluster, group);
  return {{"kind", top.kind},
          {"namespace", top.ns},
          {"name", top.name},
          {"state", state},
          {"reason", reason},
          {"pods", group.pods.size()},
          {"running", std::ranges::count_if(group.pods, Runs)},
          {"memoryMiB", load.memory.count},
          {"cus", load.cus.count},
          {"created", FormatTime(created)}};
}

json::value WorkloadsView(const ClusterView& cluster, const Paging& paging) {
  const std::string search = ToLower(Trim(paging.search));
  json::array rows;
  size_t matches = 0;
  for (const auto& [top, group] : GroupByTopOwner(cluster, "")) {
    if (!search.empty() && !Matches(cluster, top, group, search)) continue;
    if (paging.Shows(matches++)) rows.push_back(ToJson(cluster, top, group));
  }
  return json::object{
      {"workloads", std::move(rows)}, {"matches", matches}, {"notes", NotesOn(cluster)}};
}

WorkloadTally TallyWorkloads(const ClusterView& cluster) {
  WorkloadTally tally;
  for (const auto& [name, project] : cluster.projects) {
    tally.running += AsInteger(At(project, {"status", "running"})).value_or(0);
    tally.waiting += AsInteger(At(project, {"status", "waiting"})).value_or(0);
  }
  for (const auto& [top, group] : GroupByTopOwner(cluster, "")) {
    if (cluster.projects.contains(top.ns)) continue;
    tally.running += std::ranges::count_if(group.pods, CountsAsRunning);
    tally.waiting += std::ranges::count_if(group.pods, CountsAsWaiting);
  }
  return tally;
}

}  // namespace amvgpu::console
