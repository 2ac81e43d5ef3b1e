#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/worker.h"
#include "coordinator/claims/claim_store.h"
#include "kube/events.h"

namespace amvgpu {

// Readies the pods that kube-scheduler's own allocator will look at. It waits until their claims
// exist, records what those ask for, allocates ours to placeholders, and lifts names::kClaimsGate.
class ClaimGates {
 public:
  ClaimGates(kube::Client& client, kube::Events& events, const ClaimStore& store,
             const Settings& settings, std::function<bool()> may_write);

 private:
  struct Attempt {
    std::uint64_t version = 0;  // of the pod
    Deadline again_at;
  };

  void Step(const std::stop_token& stop);
  Status Release(ClusterPod& pod);

  kube::Client& client_;
  kube::Events& events_;
  const ClaimStore& store_;
  const Settings& settings_;
  const std::function<bool()> may_write_;
  std::map<std::string, Attempt> attempts_;  // by UID

  Worker worker_;
  ChangeSignal::Subscription on_change_;
};

}  // namespace amvgpu
