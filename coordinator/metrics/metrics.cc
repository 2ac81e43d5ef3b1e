#include "coordinator/metrics/metrics.h"

#include <algorithm>

#include "api/names.h"
#include "base/collections.h"
#include "coordinator/metrics/quota_metrics.h"

namespace amvgpu {
namespace {

double BytesOf(MiB memory) { return static_cast<double>(ToBytes(memory).count); }

// Rounded up, as in HAMi.
double PercentOf(Cus cus, const Device& card) {
  const std::int64_t percent =
      card.cus.count <= 0 ? 0 : (cus.count * 100 + card.cus.count - 1) / card.cus.count;
  return static_cast<double>(percent);
}

struct CardGauge {
  const char* name;
  const char* help;
  double (*value)(const Device&, const DeviceUsage&);
  int extra_labels = 0;  // device_cores, and then device_memory_limit
};

constexpr std::array kCardGauges = {
    CardGauge{"hami_gpu_memory_limit_bytes", "Memory that the card offers.",
              [](const Device& card, const DeviceUsage&) { return BytesOf(card.memory); }},
    CardGauge{"hami_gpu_core_limit_ratio", "Compute that the card offers, in percent.",
              [](const Device& card, const DeviceUsage&) { return PercentOf(card.cus, card); }},
    CardGauge{
        "hami_gpu_core_allocated_ratio", "Booked compute units, in percent.",
        [](const Device& card, const DeviceUsage& load) { return PercentOf(load.cus, card); }},
    CardGauge{
        "hami_gpu_shared_count", "Containers that share the card.",
        [](const Device&, const DeviceUsage& load) { return static_cast<double>(load.slots); }},
    CardGauge{"hami_node_gpu_memory_allocated_ratio", "Booked memory, from 0 to 1.",
              [](const Device& card, const DeviceUsage& load) {
                return BytesOf(load.memory) / BytesOf(std::max(card.memory, MiB{1}));
              }},
    CardGauge{"hami_gpu_memory_allocated_bytes", "Booked memory.",
              [](const Device&, const DeviceUsage& load) { return BytesOf(load.memory); }, 1},
    CardGauge{"hami_node_gpu_overview", "Booked memory, with the card's sizes as labels.",
              [](const Device&, const DeviceUsage& load) { return BytesOf(load.memory); }, 2}};

void WriteCards(const Book& book, const CardGauge& gauge, http::Metrics& metrics) {
  metrics.Gauge(gauge.name, gauge.help);
  for (const auto& host : book.hosts()) {
    for (size_t i = 0; i < host->cards.devices.size(); ++i) {
      const Device& card = host->cards.devices[i];
      const auto add = [&](http::Metrics::Labels extra) {
        metrics.Add(gauge.value(card, host->firm.cards[i]),
                    {{"node", host->name},
                     {"device_uuid", card.id},
                     {"device_index", std::to_string(card.index)},
                     {"device_type", card.type}},
                    extra);
      };
      const std::string cores = fmt::format("{}", PercentOf(host->firm.cards[i].cus, card));
      if (gauge.extra_labels == 0) add({});
      if (gauge.extra_labels == 1) add({{"device_cores", cores}});
      if (gauge.extra_labels == 2)
        add({{"device_cores", cores}, {"device_memory_limit", std::to_string(card.memory.count)}});
    }
  }
}

void WriteShares(const Cluster& cluster, double (*value)(const DeviceShare&, const Device&),
                 http::Metrics& metrics) {
  for (const auto& [uid, tenant] : cluster.tenants) {
    if (tenant->stage != PodState::kBound || tenant->vacant_until != 0) continue;
    const Booking booking = BookingOf(*tenant);
    for (size_t i = 0; i < booking.size(); ++i) {
      for (const DeviceShare& share : booking[i]) {
        const Device* const card = FindBy(tenant->host->cards.devices, &Device::id, share.id);
        // A forged booking that names a card twice must not spoil the whole page.
        if (card == nullptr || FindBy(booking[i], &DeviceShare::id, share.id) != &share) continue;
        metrics.Add(value(share, *card), {{"namespace", tenant->name.ns},
                                          {"node", tenant->host->name},
                                          {"pod", tenant->name.name},
                                          {"container_index", std::to_string(i)},
                                          {"device_uuid", share.id}});
      }
    }
  }
}

void WriteResourceQuotas(const Book& book, bool as_use, http::Metrics& metrics) {
  for (const auto& entry : book.namespaces()) {
    const auto add = [&](const char* resource, std::int64_t limit, std::int64_t used) {
      const auto series = [&](std::int64_t value, http::Metrics::Labels extra) {
        metrics.Add(static_cast<double>(value),
                    {{"namespace", entry.first}, {"quota_name", resource}}, extra);
      };
      as_use ? series(used, {{"limit", std::to_string(limit)}}) : series(limit, {});
    };
    const ResourceQuotaLimit limit = book.LimitOf(entry.first);
    if (limit.memory) add(names::kGpuMemory, limit.memory->count, entry.second.use.memory.count);
    if (limit.cores) add(names::kGpuCores, limit.cores->count, entry.second.use.cores.count);
  }
}

}  // namespace

void WriteMetrics(const Cluster& cluster, http::Metrics& metrics) {
  metrics.Gauge("amvgpu_coordinator_leader", "1 on the replica that decides.");
  metrics.Add(cluster.leading ? 1 : 0);
  metrics.Counter("amvgpu_preempted_pods_total", "Pods that this replica has had evicted.");
  metrics.Add(static_cast<double>(cluster.preemptions));
  if (!cluster.leading) return;
  metrics.Gauge("amvgpu_waiting_pods", "Pods that wait for room or quota.");
  metrics.Add(static_cast<double>(
      std::count_if(cluster.tenants.begin(), cluster.tenants.end(), [](const auto& entry) {
        return entry.second->stage <= PodState::kNominated &&
               entry.second->scheduling->explanation != nullptr;
      })));

  WriteQuotaMetrics(cluster, metrics);
  for (const CardGauge& gauge : kCardGauges) WriteCards(cluster.book, gauge, metrics);
  metrics.Gauge("hami_vgpu_memory_allocated_bytes",
                "Memory that a container has booked on a card.");
  WriteShares(
      cluster, [](const DeviceShare& share, const Device&) { return BytesOf(share.memory); },
      metrics);
  metrics.Gauge("hami_vgpu_core_allocated_ratio",
                "Compute units that a container has booked on a card, in percent.");
  WriteShares(
      cluster,
      [](const DeviceShare& share, const Device& card) { return PercentOf(share.cus, card); },
      metrics);
  metrics.Gauge("hami_resource_quota_limit", "A namespace's ResourceQuota, in MiB or percent.");
  WriteResourceQuotas(cluster.book, /*as_use=*/false, metrics);
  metrics.Gauge("hami_resource_quota_used", "What is booked of it.");
  WriteResourceQuotas(cluster.book, /*as_use=*/true, metrics);
}

}  // namespace amvgpu
