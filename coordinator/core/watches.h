#pragma once

#include <atomic>
#include <list>
#include <vector>

#include "base/change_signal.h"
#include "coordinator/claims/claim_store.h"
#include "coordinator/core/plugin_probe.h"
#include "coordinator/core/shared_scheduler.h"
#include "kube/reflector.h"

namespace amvgpu {

// Feeds the scheduler from the API server. Thread-safe.
//
// Kinds that other projects install, such as Kueue's and Ray's, are optional: they can be
// unreadable for as long as their conversion webhook is down, and nothing else waits for them.
class Watches {
 public:
  Watches(kube::Client& client, SharedScheduler& scheduler, ClaimStore& claims,
          PluginProbe& plugins);
  ~Watches();

  // Fails until everything has been listed once, and while a cache is stale.
  Status Readiness() const;
  // Whether everything has been listed since the last Relist.
  bool fresh() const;
  void Relist();

  std::vector<kube::Reflector::State> states() const;

  // Of Projects and LocalQueues.
  const ChangeSignal& quota_changes() const { return quota_changes_; }

 private:
  kube::Reflector::Handlers ForCatalog(SharedScheduler& scheduler, const std::string& kind);
  kube::Reflector::Handlers ForPods(SharedScheduler& scheduler, ClaimStore& claims,
                                    PluginProbe& plugins);
  void LookFor(const std::string& kind);
  bool IsAwaited(const kube::Reflector& optional) const;

  ChangeSignal quota_changes_;
  std::atomic<Deadline> listing_since_ = Clock::now();
  std::atomic<bool> is_complete_ = false;            // whether `optional_` is, and may be searched
  std::map<std::string, kube::Reflector> optional_;  // by kind
  std::list<kube::Reflector> required_;
};

}  // namespace amvgpu
