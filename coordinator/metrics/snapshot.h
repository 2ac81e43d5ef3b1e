// A compact copy of what the metrics show, so that they are written without the lock.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/core/shared_scheduler.h"
#include "scheduler/cache/balances.h"

namespace amvgpu {

struct NodeSnapshot {
  // A part of `texts`. One string for each node takes far less memory than one for each name.
  struct Text {
    std::uint32_t start;
    std::uint32_t size;

    bool operator==(const Text&) const = default;
  };
  struct OfDevice {
    Text id;
    Text type;
    int index;
    MiB memory;
    Cus cus;
    DeviceUsage usage;

    bool operator==(const OfDevice&) const = default;
  };
  struct OfShare {
    Text ns;
    Text pod;
    std::uint32_t container;
    std::uint32_t device;  // a position in `devices`
    MiB memory;
    Cus cus;

    bool operator==(const OfShare&) const = default;
  };

  std::string name;
  std::vector<OfDevice> devices;
  std::vector<OfShare> shares;  // of bound pods
  std::string texts;

  bool operator==(const NodeSnapshot&) const = default;

  Text Keep(const std::string& text);
  std::string_view operator[](Text text) const {
    return std::string_view(texts).substr(text.start, text.size);
  }
};

struct QueueSnapshot {
  bool is_cluster_queue;
  std::string name;
  std::map<std::string, Balance> balances;
  WorkloadCounts workloads;
  QueueCounters counters;
  bool is_starved;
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
  std::vector<std::shared_ptr<const NodeSnapshot>> nodes;
};

// It copies a few nodes at a time, so that the webhook and the extender get the lock in between. It
// gives up once it has waited for the lock for `patience` in all. Nodes that have not changed are
// shared with `last`, so that the two take little more memory than one.
std::optional<MetricsSnapshot> TakeMetricsSnapshot(SharedScheduler& scheduler, Duration patience,
                                                   const MetricsSnapshot& last);

}  // namespace amvgpu
