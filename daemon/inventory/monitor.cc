#include "daemon/inventory/monitor.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "daemon/inventory/cdi.h"
#include "daemon/kubelet/sockets.h"
#include "hardware/kfd_topology.h"

namespace amvgpu {
namespace {

using std::chrono::seconds;

void LogChanges(const Inventory& before, const Inventory& after) {
  for (const Device& device : after) {
    const Card& card = device.card;
    const Device* const old = FindById(before, card.id);
    if (old == nullptr)
      log::Info("found {} at {}: {}, {} MiB, {} CUs", card.id, card.address, card.type,
                card.memory.count, card.cus.count);
    if (device.fault == (old == nullptr ? "" : old->fault)) continue;
    log::Warning("{} at {} is {}", card.id, card.address,
                 device.fault.empty() ? "healthy again" : "unhealthy: " + device.fault);
  }
}

Status WriteCdiSpec(const std::string& folder, const Inventory& inventory) {
  if (folder.empty() || inventory.empty()) return OkStatus();
  RETURN_IF_ERROR(MakeFolders(folder));
  return ReplaceFile(folder + "/" + kCdiSpecFile, CdiSpec(inventory));
}

}  // namespace

InventoryMonitor::InventoryMonitor(const PluginOptions& options, kube::Events& events)
    : options_(options), events_(events), prober_(options.hardware.dev_root, /*with_names=*/false) {
  Refresh();
  worker_.Start([this](const std::stop_token&) {
    Refresh();
    return seconds(1);
  });
}

std::shared_ptr<const Inventory> InventoryMonitor::inventory() const {
  const std::lock_guard lock(mutex_);
  return inventory_;
}

Status InventoryMonitor::Readiness() const {
  const std::lock_guard lock(mutex_);
  return readiness_;
}

bool InventoryMonitor::ScanIfChanged() {
  const std::string generation = ReadKfdGeneration(options_.hardware.sysfs_root);
  if (generation == scanned_generation_ && Clock::now() < next_scan_) return false;
  const StatusOr<Discovery> found = SurveyGpus(options_.hardware);
  if (found.status().code() == StatusCode::kUnavailable) return false;  // it changed meanwhile
  const bool is_new = std::exchange(scanned_generation_, generation) != generation;
  scan_status_ = found.status();
  Discovery discovery = found.value_or(Discovery());
  // A loading driver lists a GPU in KFD before it makes the GPU's DRM nodes.
  const bool complete = !discovery.gpus.empty() && discovery.problems.empty() &&
                        std::all_of(discovery.gpus.begin(), discovery.gpus.end(),
                                    [](const Gpu& gpu) { return gpu.card_minor; });
  scan_pause_ =
      discovery.gpus.empty() || is_new ? seconds(1) : std::min(2 * scan_pause_, seconds(60));
  next_scan_ = complete ? Deadline::max() : After(scan_pause_);
  if (!discovery.gpus.empty()) {
    for (std::string& warning : ExplainIdleExclusions(discovery.gpus, options_.offer))
      discovery.problems.push_back(std::move(warning));
  }
  scan_problem_.Report(Join(discovery.problems, "; "));
  liveness_.RecordScan(discovery.gpus);
  return true;
}

void InventoryMonitor::Probe() {
  std::vector<Gpu> gpus;
  for (const Verdict& verdict : liveness_.Verdicts()) {
    if (!IsExcluded(verdict.gpu, options_.offer)) gpus.push_back(verdict.gpu);
  }
  const std::vector<StatusOr<DrmFacts>> answers = prober_.Probe(gpus);
  bool all_well = true;
  for (size_t i = 0; i < gpus.size(); ++i) {
    liveness_.RecordProbe(gpus[i].id, answers[i].status());
    all_well = all_well && answers[i].ok();
  }
  const Deadline routine =
      options_.pulse_seconds > 0 ? After(seconds(options_.pulse_seconds)) : Deadline::max();
  next_probe_ = all_well ? routine : After(seconds(1));
}

Status InventoryMonitor::CheckForRival() {
  const std::string rival = FindRival(options_.kubelet_dir);
  const bool is_news = std::exchange(rival_, rival) != rival;
  if (rival.empty()) return OkStatus();
  Status conflict = Unavailable(
      "another program hands out this node's AMD GPUs, on {}; amvgpu offers none until that "
      "device plugin or DRA driver is removed from the node",
      rival);
  if (is_news) events_.WarnNode("RivalGPUPlugin", Message(conflict));
  return conflict;
}

void InventoryMonitor::Refresh() {
  if (ScanIfChanged() || Clock::now() >= next_probe_) Probe();
  Inventory inventory = MakeOffer(liveness_.Verdicts(), options_.offer);
  const Status cdi = WriteCdiSpec(options_.cdi_spec_dir, inventory);

  Status readiness = inventory.empty() ? scan_status_ : CheckForRival();
  if (readiness.ok() && inventory.empty()) {
    readiness = Unavailable("{}", liveness_.Verdicts().empty() ? "the amdgpu driver lists no GPU"
                                                               : "every GPU is excluded");
  }
  readiness.Update(cdi);
  readiness_problem_.Report(readiness.ok() ? "" : "not ready: " + Message(readiness));
  for (Device& device : inventory) device.card.healthy = device.card.healthy && readiness.ok();
  Publish(std::move(inventory), readiness);
}

void InventoryMonitor::Publish(Inventory inventory, const Status& readiness) {
  {
    const std::lock_guard lock(mutex_);
    if (*inventory_ == inventory && readiness_ == readiness) return;
    LogChanges(*inventory_, inventory);
    inventory_ = std::make_shared<Inventory>(std::move(inventory));
    readiness_ = readiness;
  }
  changed_.Notify();
}

}  // namespace amvgpu
