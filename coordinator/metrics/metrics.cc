#include "coordinator/metrics/metrics.h"

#include <malloc.h>

#include "api/names.h"
#include "coordinator/metrics/quota_metrics.h"

namespace amvgpu {
namespace {

using DeviceRow = NodeSnapshot::OfDevice;
using ShareRow = NodeSnapshot::OfShare;

double BytesOf(MiB memory) { return static_cast<double>(ToBytes(memory).count); }

// Rounded up, as in HAMi.
double PercentOf(Cus cus, const DeviceRow& device) {
  const std::int64_t percent =
      device.cus.count <= 0 ? 0 : (cus.count * 100 + device.cus.count - 1) / device.cus.count;
  return static_cast<double>(percent);
}

struct DeviceGauge {
  const char* name;
  const char* help;
  double (*value)(const DeviceRow&, const DeviceUsage&);
  int extra_labels = 0;  // device_cores, and then device_memory_limit
};

constexpr std::array kDeviceGauges = {
    DeviceGauge{"hami_gpu_memory_limit_bytes", "Memory that the card offers.",
                [](const DeviceRow& device, const DeviceUsage&) { return BytesOf(device.memory); }},
    DeviceGauge{
        "hami_gpu_core_limit_ratio", "Compute that the card offers, in percent.",
        [](const DeviceRow& device, const DeviceUsage&) { return PercentOf(device.cus, device); }},
    DeviceGauge{"hami_gpu_core_allocated_ratio", "Booked compute units, in percent.",
                [](const DeviceRow& device, const DeviceUsage& usage) {
                  return PercentOf(usage.cus, device);
                }},
    DeviceGauge{"hami_gpu_shared_count", "Containers that share the card.",
                [](const DeviceRow&, const DeviceUsage& usage) {
                  return static_cast<double>(usage.slots);
                }},
    DeviceGauge{"hami_node_gpu_memory_allocated_ratio", "Booked memory, from 0 to 1.",
                [](const DeviceRow& device, const DeviceUsage& usage) {
                  return BytesOf(usage.memory) / BytesOf(std::max(device.memory, MiB{1}));
                }},
    DeviceGauge{"hami_gpu_memory_allocated_bytes", "Booked memory.",
                [](const DeviceRow&, const DeviceUsage& usage) { return BytesOf(usage.memory); },
                1},
    DeviceGauge{"hami_node_gpu_overview", "Booked memory, with the card's sizes as labels.",
                [](const DeviceRow&, const DeviceUsage& usage) { return BytesOf(usage.memory); },
                2}};

using SharedSnapshot = std::shared_ptr<const MetricsSnapshot>;

void WriteDevices(const SharedSnapshot& snapshot, const DeviceGauge& gauge,
                  http::Metrics& metrics) {
  metrics.Gauge(gauge.name, gauge.help);
  metrics.AddLater(snapshot->nodes.size(), [snapshot, &gauge](size_t i, http::Metrics& page) {
    const NodeSnapshot& node = *snapshot->nodes[i];
    for (const DeviceRow& device : node.devices) {
      const auto add = [&](http::Metrics::Labels extra) {
        page.Add(gauge.value(device, device.usage),
                 {{"node", node.name},
                  {"device_uuid", node[device.id]},
                  {"device_index", std::to_string(device.index)},
                  {"device_type", node[device.type]}},
                 extra);
      };
      const std::string cores = fmt::format("{}", PercentOf(device.usage.cus, device));
      if (gauge.extra_labels == 0) add({});
      if (gauge.extra_labels == 1) add({{"device_cores", cores}});
      if (gauge.extra_labels == 2)
        add({{"device_cores", cores},
             {"device_memory_limit", std::to_string(device.memory.count)}});
    }
  });
}

void WriteShares(const SharedSnapshot& snapshot, double (*value)(const ShareRow&, const DeviceRow&),
                 http::Metrics& metrics) {
  metrics.AddLater(snapshot->nodes.size(), [snapshot, value](size_t i, http::Metrics& page) {
    const NodeSnapshot& node = *snapshot->nodes[i];
    for (const ShareRow& share : node.shares) {
      const DeviceRow& device = node.devices[share.device];
      page.Add(value(share, device), {{"namespace", node[share.ns]},
                                      {"node", node.name},
                                      {"pod", node[share.pod]},
                                      {"container_index", std::to_string(share.container)},
                                      {"device_uuid", node[device.id]}});
    }
  });
}

void WriteResourceQuotas(const MetricsSnapshot& snapshot, bool as_use, http::Metrics& metrics) {
  for (const NamespaceSnapshot& ns : snapshot.namespaces) {
    const auto add = [&](const char* resource, std::int64_t limit, std::int64_t used) {
      const auto series = [&](std::int64_t value, http::Metrics::Labels extra) {
        metrics.Add(static_cast<double>(value), {{"namespace", ns.name}, {"quota_name", resource}},
                    extra);
      };
      as_use ? series(used, {{"limit", std::to_string(limit)}}) : series(limit, {});
    };
    if (ns.limit.memory) add(names::kGpuMemory, ns.limit.memory->count, ns.use.memory.count);
    if (ns.limit.cores) add(names::kGpuCores, ns.limit.cores->count, ns.use.cores.count);
  }
}

void WriteSnapshot(const SharedSnapshot& shared, http::Metrics& metrics) {
  const MetricsSnapshot& snapshot = *shared;
  metrics.Gauge("amvgpu_coordinator_leader", "1 on the replica that decides.");
  metrics.Add(snapshot.leading ? 1 : 0);
  metrics.Counter("amvgpu_preempted_pods_total", "Pods that this replica has had evicted.");
  metrics.Add(static_cast<double>(snapshot.preempted_pods));
  metrics.Counter("amvgpu_moved_pods_total",
                  "Pods that this replica has had restarted elsewhere, to free a card.");
  metrics.Add(static_cast<double>(snapshot.moved_pods));
  metrics.Counter("amvgpu_healed_pods_total",
                  "Pods that this replica has had evicted after a fault of a card, or has deleted "
                  "after kubelet had rejected them.");
  metrics.Add(static_cast<double>(snapshot.healed.evicted), {{"action", "evicted"}});
  metrics.Add(static_cast<double>(snapshot.healed.deleted), {{"action", "deleted"}});
  if (!snapshot.leading) return;

  metrics.Gauge("amvgpu_waiting_pods", "Pods that wait for room or quota.");
  metrics.Add(static_cast<double>(snapshot.waiting_pods));
  WriteQuotaMetrics(snapshot.queues, metrics);
  for (const DeviceGauge& gauge : kDeviceGauges) WriteDevices(shared, gauge, metrics);
  metrics.Gauge("hami_vgpu_memory_allocated_bytes",
                "Memory that a container has booked on a card.");
  WriteShares(
      shared, [](const ShareRow& share, const DeviceRow&) { return BytesOf(share.memory); },
      metrics);
  metrics.Gauge("hami_vgpu_core_allocated_ratio",
                "Compute units that a container has booked on a card, in percent.");
  WriteShares(
      shared,
      [](const ShareRow& share, const DeviceRow& device) { return PercentOf(share.cus, device); },
      metrics);
  metrics.Gauge("hami_resource_quota_limit", "A namespace's ResourceQuota, in MiB or percent.");
  WriteResourceQuotas(snapshot, /*as_use=*/false, metrics);
  metrics.Gauge("hami_resource_quota_used", "What is booked of it.");
  WriteResourceQuotas(snapshot, /*as_use=*/true, metrics);
}

}  // namespace

void SchedulerMetrics::Write(http::Metrics& metrics) {
  constexpr Duration kPatience{100};
  const MutexLock lock(mutex_);
  if (auto fresh = TakeMetricsSnapshot(scheduler_, kPatience, *last_))
    last_ = std::make_shared<MetricsSnapshot>(*std::move(fresh));
  WriteSnapshot(last_, metrics);
  malloc_trim(0);  // the last snapshot has left gaps that the allocator would keep
}

}  // namespace amvgpu
