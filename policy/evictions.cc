#include "policy/evictions.h"

#include <algorithm>

#include "base/collections.h"
#include "policy/holds.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

constexpr Time kMinute = 60'000;

// Neither the gate nor the extender can stop it any more.
bool HasEscaped(const PodInfo* tenant) {
  return tenant->stage >=
         (tenant->requirements->wants_devices() ? PodState::kBinding : PodState::kAssumed);
}

// Some policies let workloads evict each other in a circle, and a gang that cannot start would
// take its room again at once.
void NoteSetback(Cluster& cluster, const Workload& victim, bool failed_to_start) {
  constexpr int kFreeEvictions = 2;
  Backoff& setback = cluster.setbacks[IdentityOf(victim)];
  if (victim.admitted > setback.last) ++setback.count;
  setback.last = cluster.Now();
  const auto doubled = [](Time first, int times, Time most) {
    return times < 0 ? 0 : std::min(first << std::min(times, 16), most);
  };
  setback.rests_until =
      cluster.now + (failed_to_start
                         ? doubled(kMinute, setback.count - 1, 60 * kMinute)
                         : doubled(10'000, setback.count - kFreeEvictions - 1, 5 * kMinute));
  setback.forgotten_at =
      setback.rests_until + 10 * kMinute +
      (failed_to_start ? Time{cluster.settings.group_timeout_seconds} * 1000 : 0);
}

void Mark(Cluster& cluster, Workload& victim, const Condition& why,
          std::vector<std::string>& stopping) {
  if (victim.queue != nullptr && !IsLeaving(victim, cluster.now)) {
    NoteSetback(cluster, victim, why.reason == kStartTimeout);
    ++cluster.tallies[victim.queue->Title()].evictions[why.reason];
  }
  const bool has_escaped = FindIf(victim.pods, HasEscaped) != nullptr;
  for (PodInfo* tenant : victim.pods) {
    if (tenant->stage == PodState::kWaiting) continue;
    if (!has_escaped || tenant->stage == PodState::kNominated) {
      DropHold(cluster, *tenant);
      continue;
    }
    stopping.push_back(tenant->uid);
    if (tenant->leaves_by != 0) continue;
    cluster.book.SetLeaving(*tenant, cluster.now);
    if (tenant->vacant_until != 0) {
      tenant->vacant_until = cluster.now;
    } else {
      tenant->eviction = std::make_unique<Eviction>(
          victim.queue == nullptr ? why.message : fmt::format("{} ({})", why.message, why.reason),
          FindOwnerKind(victim.stands().gang.kind) != nullptr);
    }
  }
  Requeue(cluster, victim);
}

}  // namespace

std::string NameOf(const Workload& workload) {
  const ObjectKey& gang = workload.stands().gang;
  return gang.kind.empty() ? workload.pods.front()->name.Text()
                           : fmt::format("{} {}/{}", gang.kind, gang.ns, gang.name);
}

ObjectKey IdentityOf(const Workload& workload) {
  const PodInfo& tenant = *workload.pods.front();
  const OwnerName& owner = tenant.origin->owner;
  if (!workload.stands().gang.kind.empty()) return workload.stands().gang;
  return owner.kind.empty() ? ObjectKey{"Pod", tenant.name.ns, tenant.name.name}
                            : ObjectKey{owner.kind, tenant.name.ns, owner.name};
}

std::vector<std::string> Displace(Cluster& cluster, const std::vector<Workload*>& victims,
                                  const std::function<Condition(const Workload&)>& why) {
  std::vector<std::string> stopping;
  for (Workload* victim : victims) Mark(cluster, *victim, why(*victim), stopping);
  return stopping;
}

void EvictNow(Cluster& cluster, Workload& workload, const Condition& why) {
  std::vector<std::string> stopping;
  Mark(cluster, workload, why, stopping);
  for (const std::string& uid : stopping) OrderEviction(cluster, *cluster.FindTenant(uid));
}

void OrderEviction(Cluster& cluster, PodInfo& victim) {
  if (victim.eviction == nullptr || std::exchange(victim.eviction->ordered, true)) return;
  ++cluster.preemptions;
  cluster.urgent.emplace(cluster.now, victim.uid);
}

void ReviewEviction(Cluster& cluster, PodInfo& tenant) {
  if (tenant.leaves_by == 0 || tenant.deleting) return;
  Eviction* const eviction = tenant.eviction.get();
  if (eviction != nullptr && eviction->ordered && eviction->through_owner &&
      cluster.now > tenant.leaves_by + kPatience / 2) {
    eviction->through_owner = eviction->done = false;
    cluster.book.SetLeaving(tenant, cluster.now);
    cluster.urgent.emplace(cluster.now, tenant.uid);
  } else if (!IsLeaving(tenant, cluster.now)) {
    cluster.book.SetLeaving(tenant, 0);
    tenant.eviction.reset();
    Requeue(cluster, *tenant.workload);
  }
}

}  // namespace amvgpu
