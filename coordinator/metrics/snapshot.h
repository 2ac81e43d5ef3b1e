// A compact copy of what the metrics show, so that they are written without the lock.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/core/shared_scheduler.h"
#include "scheduler/cache/balances.h"

namespace amvgpu {

struct NodeSnapshot {
  struct OfDevice {
    std::string id;
    std::string type;
    int index;
    MiB memory;
    Cus cus;
    DeviceUsage usage;
  };
  struct OfShare {
    PodName pod;
    std::uint32_t container;
    std::uint32_t device;  // a position in `devices`
    MiB memory;
    Cus cus;
  };

  std::string name;
  std::vector<OfDevice> devices;
  std::vector<OfShare> shares;  // of bound pods
};

struct QueueSnapshot {
  bool is_cluster_queue;
  std::string name;
  std::map<std::string, Balance> balances;
  WorkloadCounts workloads;
  QueueCounters counters;
};

struct NamespaceSnapshot {
  std::string name;
  ResourceQuotaLimit limit;
  ResourceQuotaUse use;
};

struct MetricsSnapshot {
  bool leading = false;
  std::uint64_t preempted_pods = 0;
  HealingCounters healed;
  std::uint64_t moved_pods = 0;
  // A standby has none of the rest, so that sums over replicas stay true.
  std::int64_t waiting_pods = 0;
  std::vector<QueueSnapshot> queues;
  std::vector<NamespaceSnapshot> namespaces;
  std::vector<NodeSnapshot> nodes;
};

// It copies a few nodes at a time, so that the webhook and the extender get the lock in between. It
// gives up once it has waited for the lock for `patience` in all.
std::optional<MetricsSnapshot> TakeMetricsSnapshot(SharedScheduler& scheduler, Duration patience);

}  // namespace amvgpu
