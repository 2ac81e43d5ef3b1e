#include "coordinator/core/watches.h"

#include <malloc.h>

#include "api/names.h"
#include "base/collections.h"
#include "kube/paths.h"

namespace amvgpu {
namespace {

// There are few replicas, so they can afford shorter watches than the nodes' plugins.
constexpr std::chrono::seconds kLongestWatch{8};
constexpr std::chrono::seconds kWaitForOptionalKinds{5};

// A list's pages would otherwise stay with the allocator.
void ReturnFreeMemory() { malloc_trim(0); }

kube::Reflector::Handlers ForNodes(SharedScheduler& scheduler) {
  const auto update = [&scheduler](const json::value& object) {
    const ClusterNode node = ReadClusterNode(object);
    const Status status = scheduler.Lock()->UpdateNode(node);
    if (!status.ok())
      log::Warning("node {}: ignoring {}: {}", node.name, names::kRegistration, Message(status));
  };
  return {update, [&scheduler](const std::string& uid) { scheduler.Lock()->RemoveNode(uid); },
          ReturnFreeMemory};
}

kube::Reflector::Handlers ForResourceQuotas(SharedScheduler& scheduler) {
  return {[&scheduler](const json::value& object) {
            scheduler.Lock()->UpdateResourceQuota(ReadResourceQuota(object));
          },
          [&scheduler](const std::string& uid) { scheduler.Lock()->RemoveResourceQuota(uid); }};
}

}  // namespace

Watches::Watches(kube::Client& client, SharedScheduler& scheduler) {
  const bool serves_kueue = scheduler.settings().serves_kueue;
  const auto require = [&](const std::string& kind, kube::Reflector::Handlers handlers) {
    required_.emplace_back(client, kube::Source{.kind = kind, .longest_watch = kLongestWatch},
                           std::move(handlers));
  };
  const auto follow = [&](const std::string& kind, bool is_required) {
    if (is_required) {
      require(kind, ForCatalog(scheduler, kind));
    } else {
      optional_.try_emplace(kind, client, kube::Source{kind}, ForCatalog(scheduler, kind));
    }
  };
  for (const char* kind : {"Namespace", "Project"}) follow(kind, true);
  follow("LocalQueue", serves_kueue);
  for (const OwnerKind& owner : kOwnerKinds) {
    if (owner.can_be_suspended() || serves_kueue)
      follow(owner.kind, !kube::IsCustomKind(owner.kind));
  }
  for (const char* kind : {"ResourceFlavor", "Cohort", "ClusterQueue", "WorkloadPriorityClass"}) {
    if (serves_kueue) follow(kind, true);
  }
  require("Node", ForNodes(scheduler));
  require("ResourceQuota", ForResourceQuotas(scheduler));
  require("Pod", ForPods(scheduler));
}

kube::Reflector::Handlers Watches::ForCatalog(SharedScheduler& scheduler, const std::string& kind) {
  const auto update = [this, &scheduler, kind](const json::value& object) {
    scheduler.Lock()->UpdateObject(kind, object);
    if (kind == "Project" || kind == "LocalQueue") quota_changes_.Notify();
  };
  return {update, [&scheduler](const std::string& uid) { scheduler.Lock()->RemoveObject(uid); }};
}

kube::Reflector::Handlers Watches::ForPods(SharedScheduler& scheduler) {
  // A pod is the first sign that its owner's kind, or Kueue, has been installed.
  const auto look_for = [this](const std::string& kind) {
    if (kube::Reflector* const reflector = Find(optional_, kind)) reflector->LookAgain();
  };
  const auto update = [&scheduler, look_for](const json::value& object) {
    const ClusterPod pod = ReadClusterPod(object);
    if (pod.node.empty()) {
      look_for(pod.owner.owner.kind);
      if (!pod.owner.labels.queue.empty()) look_for("LocalQueue");
    }
    scheduler.Lock()->UpdatePod(pod);
  };
  return {update, [&scheduler](const std::string& uid) { scheduler.Lock()->RemovePod(uid); },
          ReturnFreeMemory};
}

bool Watches::IsAwaited(const kube::Reflector& optional) const {
  const kube::Reflector::State state = optional.state();
  return !state.fresh && state.failure.empty() &&
         Clock::now() < listing_since_.load() + kWaitForOptionalKinds;
}

Status Watches::Readiness() const {
  for (const kube::Reflector& reflector : required_) RETURN_IF_ERROR(reflector.CheckCurrent());
  for (const auto& [kind, reflector] : optional_) {
    if (!reflector.synced() && IsAwaited(reflector)) return reflector.CheckCurrent();
  }
  return OkStatus();
}

bool Watches::fresh() const {
  return FindIf(required_, [](const kube::Reflector& it) { return !it.state().fresh; }) ==
             nullptr &&
         FindIf(optional_, [this](const auto& it) { return IsAwaited(it.second); }) == nullptr;
}

void Watches::Relist() {
  listing_since_ = Clock::now();
  for (kube::Reflector& reflector : required_) reflector.Relist();
  for (auto& [kind, reflector] : optional_) reflector.Relist();
}

std::vector<kube::Reflector::State> Watches::states() const {
  std::vector<kube::Reflector::State> states;
  states.reserve(required_.size() + optional_.size());
  for (const kube::Reflector& reflector : required_) states.push_back(reflector.state());
  for (const auto& [kind, reflector] : optional_) states.push_back(reflector.state());
  return states;
}

}  // namespace amvgpu
