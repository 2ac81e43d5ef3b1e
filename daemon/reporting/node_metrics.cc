#include "daemon/reporting/node_metrics.h"

#include "base/collections.h"
#include "base/release.h"

namespace amvgpu {
namespace {

using Value = std::optional<double>;

template <typename Number>
Value ReadingOf(const std::optional<Number>& number) {
  return number ? Value(static_cast<double>(*number)) : Value();
}

class Page {
 public:
  Page(const Scrape& scrape, http::Metrics& metrics) : scrape_(scrape), metrics_(metrics) {}

  void WriteDevices() {
    PerDevice("hami_host_gpu_memory_total_bytes", "The memory of a GPU or partition.",
              [](const OfferedDevice& device) { return Value(device.gpu.memory.count); });
    PerDevice("hami_host_gpu_memory_used_bytes", "The memory in use on a GPU or partition.",
              [&](const OfferedDevice& device) {
                const bool is_all_of_vram = !device.gpu.is_partition() && !device.gpu.is_apu;
                return is_all_of_vram
                           ? ReadingOf(ReadingsOf(device).used_bytes)
                           : HeldOn(device.info.id, [](const GpuProcess&) { return true; });
              });
    PerDevice("amvgpu_unbooked_memory_bytes",
              "The memory of a GPU or partition that processes outside any pod use.",
              [&](const OfferedDevice& device) {
                return HeldOn(device.info.id, [](const GpuProcess& process) {
                  return process.owner.pod_uid.empty();
                });
              });
    PerDevice(
        "hami_host_gpu_utilization_ratio", "How busy the card is, from 0 to 100.",
        [&](const OfferedDevice& device) { return ReadingOf(ReadingsOf(device).busy_percent); });
    PerDevice("hami_host_gpu_power_usage_watts", "The card's power draw.",
              [&](const OfferedDevice& device) { return ReadingsOf(device).watts; });
    PerDevice("hami_host_gpu_temperature_celsius",
              "The card's edge temperature, or its junction temperature if it has no edge sensor.",
              [&](const OfferedDevice& device) {
                const auto& sensors = ReadingsOf(device).temperatures;
                return sensors.empty() ? Value() : sensors.begin()->second.celsius;
              });
    metrics_.Gauge("amvgpu_gpu_info",
                   "Always 1. The labels give a device's card, partition mode and resource name.");
    for (const OfferedDevice& device : scrape_.inventory)
      AddDevice(device, 1,
                {{"address", device.gpu.address},
                 {"profile", device.gpu.profile().Text()},
                 {"resource", device.resource}});
  }

  void WriteCards() {
    metrics_.Gauge("amvgpu_card_healthy", "0 while the card has a fault.");
    ForCards([&](const CardStatus& card, const Samples::OfCard&) {
      AddCard(card, card.health.fault.empty() ? 1 : 0);
    });
    metrics_.Gauge("amvgpu_card_asleep",
                   "1 while the idle card is suspended. It then has no temperature or power draw.");
    ForCards([&](const CardStatus& card, const Samples::OfCard& samples) {
      AddCard(card, samples.is_asleep ? 1 : 0);
    });
    metrics_.Gauge(
        "amvgpu_card_missing_partitions",
        "Partitions that the card should have in its mode, but that the driver does not list.");
    ForCards([&](const CardStatus& card, const Samples::OfCard&) {
      AddCard(card, card.missing_partitions);
    });
    metrics_.Gauge("amvgpu_card_partition_phase",
                   "1 for the current phase of the card's switch to the wanted partition mode.");
    ForCards([&](const CardStatus& card, const Samples::OfCard&) {
      if (card.progress.phase != Progress::Phase::kNone)
        AddCard(card, 1,
                {{"wanted", card.progress.wanted.Text()}, {"phase", NameOf(card.progress.phase)}});
    });
    metrics_.Counter("amvgpu_card_errors_total", "RAS errors since the driver was loaded.");
    ForCards([&](const CardStatus& card, const Samples::OfCard& samples) {
      for (const auto& [block, errors] : samples.readings.errors) {
        AddCard(card, errors.uncorrectable, {{"block", block}, {"kind", "uncorrectable"}});
        AddCard(card, errors.correctable, {{"block", block}, {"kind", "correctable"}});
        if (errors.deferred)
          AddCard(card, *errors.deferred, {{"block", block}, {"kind", "deferred"}});
      }
    });
    metrics_.Gauge("amvgpu_card_bad_pages", "Bad pages of the card's memory.");
    ForCards([&](const CardStatus& card, const Samples::OfCard& samples) {
      const auto& pages = samples.readings.bad_pages;
      if (!pages) return;
      AddCard(card, pages->retired, {{"state", "retired"}});
      AddCard(card, pages->pending, {{"state", "pending"}});
      AddCard(card, pages->failed, {{"state", "failed"}});
    });
    metrics_.Counter("amvgpu_card_events_total",
                     "Resets and thermal throttling events that the driver has reported.");
    ForCards([&](const CardStatus& card, const Samples::OfCard& samples) {
      AddCard(card, samples.resets, {{"event", "reset"}});
      AddCard(card, samples.throttles, {{"event", "thermal_throttle"}});
    });
  }

  void WriteContainers() {
    PerContainer("hami_vgpu_memory_limit_bytes", "A container's memory limit on a GPU.",
                 [](const ContainerShare& share) { return Value(ToBytes(share.memory).count); });
    PerContainer("hami_vgpu_memory_used_bytes",
                 "The memory that a container's processes use on a GPU.",
                 [&](const ContainerShare& share) {
                   return HeldOn(share.id, [&](const GpuProcess& process) {
                     return process.owner.pod_uid == share.pod_uid &&
                            Contains(share.runtime_ids, process.owner.container_id);
                   });
                 });
    PerContainer("amvgpu_container_cus", "The compute units of a GPU that a container may use.",
                 [](const ContainerShare& share) { return Value(share.cus.count); });
    PerContainer(
        "amvgpu_container_burst_bytes",
        "The unbooked memory of a GPU that a bursting container may hold beyond its limit.",
        [](const ContainerShare& share) {
          return share.burst > MiB{} ? Value(ToBytes(share.burst).count) : Value();
        });
  }

  void WriteActivity() {
    const auto seconds_since = [&](Time time) {
      return Value((scrape_.activities.looked_at - time) / 1000);
    };
    PerSlice("amvgpu_container_memory_peak_bytes",
             "The most memory of a GPU that a container has been seen to use.",
             [](const SliceActivity& it) { return Value(it.peak.count); });
    PerSlice("amvgpu_container_observed_seconds", "For how long that peak has been looked for.",
             [&](const SliceActivity& it) { return seconds_since(it.observed_since); });
    PerSlice("amvgpu_container_busy_cus",
             "The compute units on which a container had work at the last sample.",
             [](const SliceActivity& it) { return ReadingOf(it.busy_cus); });
    PerSlice(
        "amvgpu_container_idle_seconds",
        "The time since a container last computed on a GPU. Absent if the driver does not say.",
        [&](const SliceActivity& it) {
          return it.busy_cus ? seconds_since(it.active_at) : Value();
        });
  }

  void WritePlugin() {
    const auto flag = [&](const char* name, const char* help, bool value,
                          http::Metrics::Labels more = {}) {
      metrics_.Gauge(name, help);
      metrics_.Add(value ? 1 : 0, {{"node", scrape_.node}}, more);
    };
    flag("hami_vgpumonitor_collect_success",
         "0 if the containers or their GPU memory use could not be listed.",
         scrape_.shares.ok() && scrape_.processes);
    flag("amvgpu_plugin_ready", "1 while the plugin serves kubelet.", scrape_.ready,
         {{"release", Release()}});
    flag("amvgpu_smi_up", "1 while ROCm SMI answers. Otherwise the readings come from sysfs.",
         scrape_.samples.smi_is_up);
  }

 private:
  // Sensors describe the whole card. Only its first partition shows them, so that sums are right.
  const Readings& ReadingsOf(const OfferedDevice& device) const {
    static const Readings none;
    const Samples::OfCard* const samples = Find(scrape_.samples.cards, device.gpu.address);
    return samples == nullptr || FindByAddress(scrape_.inventory, device.gpu.address) != &device
               ? none
               : samples->readings;
  }

  Value HeldOn(const std::string& id, const std::function<bool(const GpuProcess&)>& counts) const {
    if (!scrape_.processes) return {};
    Bytes sum;
    for (const GpuProcess& process : *scrape_.processes) {
      if (const Bytes* const bytes = Find(process.vram, id); bytes != nullptr && counts(process))
        sum += *bytes;
    }
    return sum.count;
  }

  void AddDevice(const OfferedDevice& device, double value, http::Metrics::Labels more = {}) {
    metrics_.Add(value,
                 {{"node", scrape_.node},
                  {"device_index", std::to_string(device.info.index)},
                  {"device_uuid", device.info.id},
                  {"device_type", device.info.type}},
                 more);
  }

  void PerDevice(const char* name, const char* help,
                 const std::function<Value(const OfferedDevice&)>& value_of) {
    metrics_.Gauge(name, help);
    for (const OfferedDevice& device : scrape_.inventory) {
      if (const Value value = value_of(device)) AddDevice(device, *value);
    }
  }

  void AddCard(const CardStatus& card, std::int64_t value, http::Metrics::Labels more = {}) {
    metrics_.Add(static_cast<double>(value),
                 {{"node", scrape_.node}, {"address", card.board.address}}, more);
  }

  void ForCards(const std::function<void(const CardStatus&, const Samples::OfCard&)>& write) const {
    for (const CardStatus& card : scrape_.cards) {
      if (const Samples::OfCard* const samples = Find(scrape_.samples.cards, card.board.address))
        write(card, *samples);
    }
  }

  // A deleted pod and its successor of the same name must not give one series twice.
  void PerContainer(const char* name, const char* help,
                    const std::function<Value(const ContainerShare&)>& value_of) {
    metrics_.Gauge(name, help);
    if (!scrape_.shares.ok()) return;
    for (const ContainerShare& share : *scrape_.shares) {
      const auto outranks = [&](const ContainerShare& other) {
        return other.pod == share.pod &&
               std::tie(other.leaving, other.pod_uid) < std::tie(share.leaving, share.pod_uid);
      };
      const Value value = value_of(share);
      if (!value || share.pod.name.empty() || FindIf(*scrape_.shares, outranks) != nullptr)
        continue;
      metrics_.Add(*value, {{"namespace", share.pod.ns},
                            {"pod", share.pod.name},
                            {"container", share.container},
                            {"vdevice_index", std::to_string(share.position)},
                            {"device_uuid", share.id}});
    }
  }

  void PerSlice(const char* name, const char* help,
                const std::function<Value(const SliceActivity&)>& value_of) {
    PerContainer(name, help, [&](const ContainerShare& share) {
      const SliceActivity* const slice =
          Find(scrape_.activities.slices, SliceKey{share.pod_uid, share.container, share.id});
      return slice == nullptr ? Value() : value_of(*slice);
    });
  }

  const Scrape& scrape_;
  http::Metrics& metrics_;
};

}  // namespace

void WriteNodeMetrics(const Scrape& scrape, http::Metrics& metrics) {
  Page page(scrape, metrics);
  page.WritePlugin();
  page.WriteDevices();
  page.WriteCards();
  page.WriteContainers();
  page.WriteActivity();
}

}  // namespace amvgpu
