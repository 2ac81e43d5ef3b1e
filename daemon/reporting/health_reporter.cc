#include "daemon/reporting/health_reporter.h"

#include "base/collections.h"

namespace amvgpu {
namespace {

using Tone = kube::Events::Tone;

// As HAMi's plugin begins its messages.
std::string Title(const OfferedDevice& device) {
  return fmt::format("GPU {} ({}, {})", device.info.index, device.info.address, device.info.id);
}

}  // namespace

HealthReporter::HealthReporter(const InventoryMonitor& inventory, const HolderLister& holders,
                               kube::Events& events)
    : inventory_(inventory),
      holders_(holders),
      events_(events),
      on_inventory_(inventory.changed().Subscribe([this] { worker_.Wake(); })) {
  worker_.Start(
      [this](const std::stop_token&) { return std::chrono::seconds(Report() ? 5 : 3600); });
}

bool HealthReporter::Report() {
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory();
  HealthReport health_report = inventory_.health_report();
  for (const auto& [address, health] : health_report.cards) {
    const OfferedDevice* const device = FindByAddress(*inventory, address);
    if (device == nullptr) continue;
    ReportCard(*device, last_report_.cards[address], health);
    ReportPartitions(*device, *inventory);
  }
  if (!health_report.exporter_silence.empty() &&
      health_report.exporter_silence != last_report_.exporter_silence) {
    events_.WarnNode("GPUExporterSilent",
                     fmt::format("AMD's metrics exporter does not report the GPUs' health: {}; "
                                 "each card keeps its last known health",
                                 health_report.exporter_silence));
  }
  last_inventory_ = inventory;
  last_report_ = std::move(health_report);
  if (!told_.empty()) TellPods(*inventory);
  return !told_.empty();
}

void HealthReporter::ReportCard(const OfferedDevice& device, const CardHealth& before,
                                const CardHealth& now) {
  if (!now.warning.empty() && now.warning != before.warning)
    events_.WarnNode("GPUDegraded", Title(device) + ": " + now.warning);
  if (now.fault == before.fault) return;
  told_.erase(device.info.address);
  if (now.fault.empty())
    return events_.TellNode(Tone::kNormal, "AMDGPURecovered", Title(device) + " is healthy again");
  told_[device.info.address];
  if (now.missing)
    return events_.TellNode(Tone::kWarning, "AMDGPUMissing",
                            Title(device) + " is missing: " + now.fault);
  events_.TellNode(
      Tone::kWarning, "AMDGPUUnhealthy",
      fmt::format(
          "{} is unhealthy: {}{}", Title(device), now.fault,
          now.lasting ? "; it stays unhealthy until you run `kubectl amvgpu clear-fault`" : ""));
}

void HealthReporter::ReportPartitions(const OfferedDevice& device, const Inventory& inventory) {
  const Gpu& gpu = device.gpu;
  const OfferedDevice* const before = FindByAddress(*last_inventory_, gpu.address);
  if (gpu.missing_partitions > 0 &&
      (before == nullptr || before->gpu.missing_partitions != gpu.missing_partitions)) {
    events_.WarnNode(
        "GPUPartitionsMissing",
        fmt::format("{}: the driver does not list {} of its {} partitions, most likely because the "
                    "node has run out of DRM minors; "
                    "the node serves {} GPUs and partitions",
                    Title(device), gpu.missing_partitions, gpu.partition_mode, inventory.size()));
  }
  if (before == nullptr || before->gpu.partition_mode == gpu.partition_mode) return;
  const ContainerShares pods =
      PodsOn(gpu.address, holders_.Take(*last_inventory_).value_or(ContainerShares()));
  if (pods.empty()) return;
  const std::string message = fmt::format("{} was changed to {} while pods held it; delete them",
                                          Title(*before), gpu.compute_mode());
  events_.TellNode(Tone::kWarning, "AMDGPUModeChangedInUse", message);
  for (const ContainerShare& pod : pods) {
    if (!pod.leaving) events_.WarnPod(pod.pod, pod.pod_uid, "AMDGPUModeChangedInUse", message);
  }
}

// Again and again, since a pod can be bound to the card just as it fails.
void HealthReporter::TellPods(const Inventory& inventory) {
  const ContainerShares shares = holders_.Take(inventory).value_or(ContainerShares());
  for (auto& [address, told] : told_) {
    const OfferedDevice* const device = FindByAddress(inventory, address);
    for (const ContainerShare& pod : PodsOn(address, shares)) {
      if (pod.leaving || !told.insert(pod.pod_uid).second) continue;
      events_.Tell({"v1", "Pod", pod.pod, pod.pod_uid}, Tone::kWarning, "AMDGPUUnhealthy",
                   fmt::format("{}, which this pod holds, is unhealthy: {}", Title(*device),
                               last_report_.cards[address].fault));
    }
  }
}

}  // namespace amvgpu
