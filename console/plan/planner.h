#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/scheduler.h"

namespace amvgpu::console {

struct PlannedPod {
  enum class State { kWaiting, kRunning, kRefused, kFinished, kRemoved };

  ClusterPod pod;
  State state = State::kWaiting;
  std::string reason;  // if the scheduler has none to give
  int preemptions = 0;
  std::string preempted_because;  // the last time
  int moves = 0;
  std::string moved_because;
  bool awaits_claims = false;  // the plan lacks one of its claims, templates or classes

  bool is_live() const { return state == State::kWaiting || state == State::kRunning; }
};

// Makes a running pod look like the one that replaces it.
void ForgetPlacement(ClusterPod& pod);

// Plays the API server, kube-scheduler and kubelet for the coordinator's own decisions. Every pod
// passes the gate, runs where its room is reserved, stops at once when it is pre-empted,
// and can take any size that is booked for it.
class Planner {
 public:
  explicit Planner(Settings settings);

  Scheduler& scheduler() { return scheduler_; }
  const Cache& cache() const { return scheduler_.cache(); }
  const std::deque<PlannedPod>& pods() const { return pods_; }

  // A pod with a node is running already. Any other passes the webhook, unless `skips_webhook`.
  PlannedPod& Create(ClusterPod pod, bool skips_webhook, std::vector<std::string>& warnings);
  // Of one of kClaimKinds.
  void UpdateClaimObject(const std::string& kind, const json::value& object);
  PlannedPod& Refuse(ClusterPod pod, std::string reason);
  void End(PlannedPod& planned, PlannedPod::State state);

  // Starts a step. The clock shows the newest creation time so far, and every back-off has ended.
  void AdvanceTo(Time newest);

  // The coordinator's warning events since the last call, by pod.
  std::vector<std::pair<PodName, std::string>> TakeWarnings() {
    return std::exchange(warnings_, {});
  }

  // Decides until nothing changes.
  Status Settle();

 private:
  // Names what the plan lacks for the pod's claims, or is empty. An error refuses the pod.
  StatusOr<std::string> PassWebhook(ClusterPod& pod, std::vector<std::string>& warnings) const;
  void Enter(PlannedPod& planned);
  Status BookRunningPod(ClusterPod& pod);
  void Restart(PlannedPod& planned, const Evict& evict);
  void Bind(PlannedPod& planned);
  void CarryOutWrites();

  Scheduler scheduler_;
  std::deque<PlannedPod> pods_;
  std::map<std::string, PlannedPod*> by_uid_;
  std::vector<std::pair<PodName, std::string>> warnings_;
  std::map<ObjectKey, json::value> claim_objects_;
  std::uint64_t uids_ = 0;
};

}  // namespace amvgpu::console
