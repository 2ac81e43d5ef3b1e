#include "coordinator/core/watches.h"

#include <malloc.h>

#include "api/names.h"
#include "base/collections.h"
#include "kube/paths.h"
#include "scheduler/cache/owner_chain.h"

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

Watches::Watches(kube::Client& client, SharedScheduler& scheduler, ClaimStore& claims,
                 PluginProbe& plugins) {
  const Settings& settings = scheduler.settings();
  const bool serves_kueue = settings.serves_kueue;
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
  for (const char* kind :
       {"PodDisruptionBudget", "StorageClass", "PersistentVolume", "PersistentVolumeClaim"})
    follow(kind, true);
  for (const OwnerKind& owner : kOwnerKinds) {
    if (ReadsOwnerKind(settings, owner.kind)) follow(owner.kind, !kube::IsCustomKind(owner.kind));
  }
  for (const FurtherOwnerKind& owner : settings.owner_kinds)
    optional_.try_emplace(owner.Name(), client,
                          kube::Source{.kind = owner.Name(), .path = owner.CollectionPath()},
                          ForCatalog(scheduler, owner.Name()));
  if (settings.fair_sharing && settings.half_life_seconds > 0)
    optional_.try_emplace("ConfigMap", client,
                          kube::Source{"ConfigMap", settings.own_namespace,
                                       fmt::format("metadata.name={}", kPastUseName)},
                          ForCatalog(scheduler, "ConfigMap"));
  for (const char* kind : {"ResourceFlavor", "Cohort", "ClusterQueue", "WorkloadPriorityClass"}) {
    if (serves_kueue) follow(kind, true);
  }
  is_complete_ = true;
  require("Node", ForNodes(scheduler));
  require("ResourceQuota", ForResourceQuotas(scheduler));
  require("Pod", ForPods(scheduler, claims, plugins));
}

// Their handlers search `optional_`, so they must all stop before that loses an entry.
Watches::~Watches() {
  for (kube::Reflector& reflector : required_) reflector.Stop();
  for (auto& [kind, reflector] : optional_) reflector.Stop();
}

kube::Reflector::Handlers Watches::ForCatalog(SharedScheduler& scheduler, const std::string& kind) {
  const auto update = [this, &scheduler, kind](const json::value& object) {
    if (is_complete_) LookFor(ReadOwnerName(object).kind);
    scheduler.Lock()->UpdateObject(kind, object);
    if (kind == "Project" || kind == "LocalQueue") quota_changes_.Notify();
  };
  return {update, [&scheduler](const std::string& uid) { scheduler.Lock()->RemoveObject(uid); }};
}

// An object is the first sign that its owner's kind, or Kueue, has been installed.
void Watches::LookFor(const std::string& kind) {
  if (kube::Reflector* const reflector = Find(optional_, kind)) reflector->LookAgain();
}

kube::Reflector::Handlers Watches::ForPods(SharedScheduler& scheduler, ClaimStore& claims,
                                           PluginProbe& plugins) {
  const auto update = [this, &scheduler, &claims, &plugins](const json::value& object) {
    const ClusterPod pod = ReadClusterPod(object);
    if (pod.node.empty()) {
      LookFor(pod.owner.owner.kind);
      LookFor(pod.owner.top_owner.kind);
      if (!pod.owner.options.queue.empty()) LookFor("LocalQueue");
    }
    claims.UpdatePod(pod);
    plugins.UpdatePod(pod, object);
    scheduler.Lock()->UpdatePod(pod);
  };
  const auto remove = [&scheduler, &claims, &plugins](const std::string& uid) {
    plugins.RemovePod(uid);
    claims.RemovePod(uid);
    scheduler.Lock()->RemovePod(uid);
  };
  return {update, remove, ReturnFreeMemory};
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
