// Tries a change on a copy of the cluster, with the coordinator's own rules.
#pragma once

#include "console/manifests/manifests.h"
#include "console/views/cluster_view.h"
#include "scheduler/scheduler.h"

namespace amvgpu::console {

struct WaitingPod {
  const ClusterView& cluster;
  const PodView& pod;
  const std::map<std::string, json::value>& owners;  // the pod's, by kind
  const std::vector<Manifest>& rules;                // see ListRules
};

// Each object here takes the place of the one of the same name.
struct ClusterChange {
  std::vector<ClusterNode> nodes;
  std::vector<json::value> projects;
  std::map<PodName, ClusterPod> pods;  // a waiting one is created anew, and so goes to the back
  std::set<PodName> ended;
  std::set<PodName> replaced;          // those of `ended` for which a controller makes a new pod
  bool lifts_resource_quotas = false;  // of the pod's namespace
};

// Tells the scheduler of all that it reads but pods, as it is after the change.
void FeedAllButPods(const WaitingPod& waiting, const ClusterChange& change, Scheduler& scheduler);

// Whether the pod runs once all decisions have settled. Other waiting pods take their turns, and
// those that are pre-empted come back.
bool WouldRun(const WaitingPod& waiting, const ClusterChange& change);

}  // namespace amvgpu::console
