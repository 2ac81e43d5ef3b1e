#include "coordinator/metrics/snapshot.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

constexpr size_t kNodesAtOnce = 64;

NodeSnapshot SnapshotOf(const NodeInfo& node) {
  const std::vector<Device>& devices = node.offer.devices;
  NodeSnapshot snapshot{node.name};
  snapshot.devices.reserve(devices.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    const Device& it = devices[i];
    snapshot.devices.push_back({snapshot.Keep(it.id), snapshot.Keep(it.type), it.index, it.memory,
                                it.cus, node.committed.devices[i]});
  }
  for (const PodInfo* pod : node.pods) {
    for (std::uint32_t i = 0; pod->state == PodState::kBound && i < pod->allocations.size(); ++i) {
      const std::vector<DeviceShare>& shares = pod->allocations[i].shares;
      for (const DeviceShare& share : shares) {
        const Device* const device = FindBy(devices, &Device::id, share.id);
        // A forged booking that names a device twice must not spoil the whole page.
        if (device == nullptr || FindBy(shares, &DeviceShare::id, share.id) != &share) continue;
        snapshot.shares.push_back({snapshot.Keep(pod->name.ns), snapshot.Keep(pod->name.name), i,
                                   static_cast<std::uint32_t>(device - devices.data()),
                                   MemoryOf(share, device), share.cus});
      }
    }
  }
  snapshot.shares.shrink_to_fit();
  snapshot.texts.shrink_to_fit();
  return snapshot;
}

MetricsSnapshot TotalsOf(const Scheduler& scheduler) {
  MetricsSnapshot snapshot{scheduler.leading(), scheduler.counters().preempted_pods,
                           scheduler.counters().healed, scheduler.counters().moved_pods};
  if (!snapshot.leading) return snapshot;
  const Cache& cache = scheduler.cache();
  snapshot.waiting_pods = std::ranges::count_if(cache.pods(), [](const auto& entry) {
    return entry.second->state <= PodState::kNominated &&
           entry.second->scheduling->explanation != nullptr;
  });
  std::map<const Queue*, WorkloadCounts> counts = CountWorkloads(cache);
  for (const Queue& queue : cache.quotas().all) {
    const QueueCounters* const counters = Find(scheduler.counters().queues, queue.Title());
    snapshot.queues.push_back(
        {queue.source == Queue::Source::kKueue,
         queue.source == Queue::Source::kOtherNamespaces ? "(none)" : queue.spec.name,
         BalancesOf(queue, cache.quota_usage()), counts[&queue],
         counters == nullptr ? QueueCounters() : *counters, counts[&queue].starved != nullptr});
  }
  for (const auto& [name, ns] : cache.namespaces()) {
    if (!ns.quotas.empty())
      snapshot.namespaces.push_back({name, cache.LimitOf(name), cache.UseOf(name)});
  }
  return snapshot;
}

}  // namespace

NodeSnapshot::Text NodeSnapshot::Keep(const std::string& text) {
  const size_t start = std::min(texts.find(text), texts.size());
  if (start == texts.size()) texts += text;
  return {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(text.size())};
}

std::optional<MetricsSnapshot> TakeMetricsSnapshot(SharedScheduler& scheduler, Duration patience,
                                                   const MetricsSnapshot& last) {
  Clock::duration left = patience;
  std::optional<MetricsSnapshot> snapshot;
  for (size_t next = 0;;) {
    const Deadline deadline = Clock::now() + left;
    std::optional<SharedScheduler::Access> locked = scheduler.TryLock(deadline);
    if (!locked) return std::nullopt;
    left = deadline - Clock::now();
    if (!snapshot || !(*locked)->leading()) snapshot = locked->Read(TotalsOf);
    if (!snapshot->leading) return snapshot;
    const Cache::Nodes& nodes = (*locked)->cache().nodes();
    for (const size_t end = std::min(next + kNodesAtOnce, nodes.size()); next < end; ++next) {
      if (nodes[next]->offer.devices.empty()) continue;
      auto node = std::make_shared<const NodeSnapshot>(SnapshotOf(*nodes[next]));
      const size_t position = snapshot->nodes.size();
      if (position < last.nodes.size() && *last.nodes[position] == *node)
        node = last.nodes[position];
      snapshot->nodes.push_back(std::move(node));
    }
    if (next >= nodes.size()) return snapshot;
  }
}

}  // namespace amvgpu
