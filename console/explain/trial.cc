#include "console/explain/trial.h"

#include <deque>

#include "base/collections.h"
#include "console/plan/planner.h"

namespace amvgpu::console {
namespace {

// A pod that the coordinator has never taken up waits for something that a copy does not have.
bool HoldsOrSeeksRoom(const PodView& pod) {
  return !pod.node.empty() || pod.finished() || pod.gated || !pod.condition.reason.empty();
}

ClusterPod ReplacementOf(ClusterPod pod) {
  pod.name.name += "/next";
  pod.created = pod.started = 0;
  ForgetPlacement(pod);
  return pod;
}

}  // namespace

void FeedAllButPods(const WaitingPod& waiting, const ClusterChange& change, Scheduler& scheduler) {
  const ClusterView& cluster = waiting.cluster;
  for (const auto& [name, node] : cluster.nodes) {
    const ClusterNode* const changed = FindBy(change.nodes, &ClusterNode::name, name);
    scheduler.UpdateNode(changed == nullptr ? node : *changed).IgnoreError();
  }
  for (const auto& [uid, quota] : cluster.quotas) {
    if (!change.lifts_resource_quotas || quota.ns != waiting.pod.name.ns)
      scheduler.UpdateResourceQuota(quota);
  }
  for (const Manifest& rule : waiting.rules) scheduler.UpdateObject(rule.kind, rule.object);
  for (const auto& [kind, owner] : waiting.owners) scheduler.UpdateObject(kind, owner);
  for (const auto& [name, project] : cluster.projects) scheduler.UpdateObject("Project", project);
  for (const json::value& project : change.projects) scheduler.UpdateObject("Project", project);
  scheduler.SyncedCache();
}

bool WouldRun(const WaitingPod& waiting, const ClusterChange& change) {
  const Settings settings = SettingsOf(waiting.cluster);
  Planner planner(settings);
  planner.AdvanceTo(waiting.cluster.now);
  FeedAllButPods(waiting, change, planner.scheduler());

  // Pods come in the order of their creation, which breaks ties between them.
  std::deque<ClusterPod> altered;
  std::vector<const ClusterPod*> pods;
  for (const auto& [name, pod] : waiting.cluster.pods) {
    const ClusterPod* const changed = Find(change.pods, name);
    const bool is_own = name == waiting.pod.name;
    if (change.replaced.contains(name)) pods.push_back(&altered.emplace_back(ReplacementOf(pod)));
    if (change.ended.contains(name) || (!is_own && !HoldsOrSeeksRoom(pod))) continue;
    if (changed == nullptr && !is_own) {
      pods.push_back(&pod);
      continue;
    }
    ClusterPod& copy = altered.emplace_back(changed == nullptr ? pod : *changed);
    if (changed != nullptr && copy.node.empty()) copy.created = 0;
    if (is_own) copy.scheduler = settings.scheduler_name;
    pods.push_back(&copy);
  }
  std::ranges::stable_sort(pods, {}, [](const ClusterPod* it) {
    return std::tuple(it->node.empty(), it->created == 0, it->created);
  });
  const PlannedPod* own = nullptr;
  std::vector<std::string> warnings;
  for (const ClusterPod* pod : pods) {
    const PlannedPod& planned = planner.Create(*pod, /*skips_webhook=*/true, warnings);
    if (planned.pod.name == waiting.pod.name) own = &planned;
  }
  return planner.Settle().ok() && own != nullptr && own->state == PlannedPod::State::kRunning;
}

}  // namespace amvgpu::console
