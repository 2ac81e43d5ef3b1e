#include "daemon/inventory/monitor.h"

#include <algorithm>

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"
#include "daemon/inventory/cdi.h"
#include "daemon/inventory/driver_reserve.h"
#include "daemon/inventory/state_layout.h"
#include "hardware/kfd_topology.h"
#include "hardware/pci.h"

namespace amvgpu {
namespace {

using std::chrono::seconds;

void LogNewGpus(const Inventory& before, const Inventory& after) {
  for (const OfferedDevice& device : after) {
    const Device& card = device.info;
    if (FindById(before, card.id) != nullptr) continue;
    log::Info("found {} at {}: {}, {} MiB, {} CUs{}", card.id, card.address, card.type,
              card.memory.count, card.cus.count,
              device.fault.empty() ? "" : "; unhealthy: " + device.fault);
  }
}

// The problem has the scan repeated.
void RecallResettingGpus(const std::vector<Gpu>& before, Discovery& discovery) {
  for (Gpu& gpu : discovery.gpus) {
    if (!gpu.is_resetting) continue;
    if (gpu.partition == 0) discovery.problems.push_back(gpu.address + " is resetting");
    const Gpu* const known = FindBy(before, &Gpu::kfd_id, gpu.kfd_id);
    if (known != nullptr && known->render_minor == gpu.render_minor) gpu = *known;
  }
}

Status WriteCdiSpec(const std::string& folder, const Inventory& inventory) {
  if (folder.empty() || inventory.empty()) return OkStatus();
  RETURN_IF_ERROR(MakeFolders(folder));
  return ReplaceFile(folder + "/" + kCdiSpecFile, CdiSpec(inventory));
}

}  // namespace

InventoryMonitor::InventoryMonitor(Options options, kube::Events& events)
    : options_(std::move(options)),
      events_(events),
      state_watch_(options_.state_dir, options_.check_state, [this] { TakeNews(); }),
      discoverer_(options_.hardware),
      health_checker_(options_.health, options_.hardware, StateLayout{options_.state_dir}.Health(),
                      [this] { TakeNews(); }) {
  {
    const MutexLock lock(refreshing_);
    Refresh();
  }
  worker_.Start([this](const std::stop_token&) {
    const MutexLock lock(refreshing_);
    if (IsRefreshDue()) Refresh();
    return seconds(1);
  });
}

void InventoryMonitor::TakeNews() {
  has_news_ = true;
  worker_.Wake();
}

bool InventoryMonitor::IsRefreshDue() {
  return has_news_.exchange(false) ||
         Clock::now() >= std::min({next_refresh_, next_scan_, health_checker_.NextCheck()}) ||
         ReadKfdGeneration(options_.hardware.sysfs_root) != scanned_generation_ ||
         options_.find_rival() != rival_;
}

std::shared_ptr<const Inventory> InventoryMonitor::inventory() const {
  const MutexLock lock(mutex_);
  return inventory_;
}

NodeProblem InventoryMonitor::problem() const {
  const MutexLock lock(mutex_);
  return problem_;
}

std::vector<Gpu> InventoryMonitor::found() const {
  const MutexLock lock(mutex_);
  return found_;
}

HealthReport InventoryMonitor::health_report() const {
  const MutexLock lock(mutex_);
  return health_report_;
}

Samples InventoryMonitor::samples() const {
  const MutexLock lock(mutex_);
  return samples_;
}

void InventoryMonitor::Override(const InventoryOverrides& overrides) {
  const MutexLock lock(refreshing_);
  if (std::exchange(overrides_, overrides) != overrides) Refresh();
}

bool InventoryMonitor::ClearFault(const std::string& address) {
  const MutexLock lock(refreshing_);
  if (!health_checker_.Clear(address)) return false;
  Refresh();
  return true;
}

InventoryMonitor::Barrier InventoryMonitor::Bar(const std::string& address) {
  const MutexLock lock(mutex_);
  barred_ = address;
  return {nullptr, [this](void* /*nothing*/) {
            const MutexLock lifting(mutex_);
            barred_.clear();
          }};
}

std::shared_ptr<const Inventory> InventoryMonitor::inventory_to_start() const {
  const MutexLock lock(mutex_);
  if (barred_.empty()) return inventory_;
  auto inventory = std::make_shared<Inventory>(*inventory_);
  for (OfferedDevice& device : *inventory) {
    if (device.gpu.address == barred_) device.fault = "it is changing its mode";
  }
  return inventory;
}

void InventoryMonitor::ScanIfChanged() {
  const ShortageWatch shortage;
  const std::string generation = ReadKfdGeneration(options_.hardware.sysfs_root);
  if (generation == scanned_generation_ && Clock::now() < next_scan_) return;
  const Bytes ram = ReadSystemMemory(options_.hardware.sysfs_root);
  const StatusOr<Discovery> found = discoverer_.Discover();
  if (found.status().code() == StatusCode::kUnavailable) return;  // it changed meanwhile
  if (shortage.happened()) {
    // A GPU whose files could not be opened would count as missing.
    scan_problem_.Report("cannot look for GPUs: the plugin is out of file descriptors or memory");
    return;
  }
  const bool is_new = std::exchange(scanned_generation_, generation) != generation;
  scan_status_ = found.status();
  Discovery discovery = found.value_or(Discovery());
  RecallResettingGpus(scanned_, discovery);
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
  scanned_ = discovery.gpus;
  node_memory_ = std::max(node_memory_, EstimateNodeMemory(ram, scanned_));
  std::erase_if(discovery.gpus, [&](const Gpu& gpu) { return IsExcluded(gpu, options_.offer); });
  health_checker_.RecordScan(discovery.gpus);
}

NodeProblem InventoryMonitor::CheckForRival() {
  const std::string rival = options_.find_rival();
  const bool is_news = std::exchange(rival_, rival) != rival;
  if (rival.empty()) return {};
  // The CLI of 0.2.0 knows a rival by the first words.
  const std::string message = fmt::format(
      "another program hands out this node's AMD GPUs, on {}; amvgpu offers none until that device "
      "plugin or DRA driver is removed from the node",
      rival);
  if (is_news) events_.WarnNode("RivalGPUPlugin", message);
  return {NodeProblem::Reason::kRival, message};
}

NodeProblem InventoryMonitor::CheckStateFolder() {
  using Tone = kube::Events::Tone;
  NodeProblem problem = state_watch_.problem();
  const bool fails = !problem.message.empty();
  if (std::exchange(state_folder_fails_, fails) == fails) return problem;
  if (fails) {
    events_.TellNode(Tone::kWarning, "GPUStateFolderFailed",
                     "this node takes no new GPU pods: " + problem.message);
  } else {
    events_.TellNode(Tone::kNormal, "GPUStateFolderRecovered",
                     fmt::format("the state folder {} works again", options_.state_dir));
  }
  return problem;
}

NodeProblem InventoryMonitor::ExplainEmptyInventory() const {
  using enum NodeProblem::Reason;
  std::vector<std::string> on_bus = AmdGpusOnPciBus(options_.hardware.sysfs_root);
  if (scanned_.empty() && on_bus.empty()) return {kNoGpu, "this node has no AMD GPU"};
  std::erase_if(on_bus,
                [&](const std::string& it) { return Contains(options_.offer.excluded, it); });
  if (!scanned_.empty() || on_bus.empty()) return {kAllExcluded, "every GPU is excluded"};
  return {kNoDriver,
          fmt::format("{}, but the PCI bus has {}",
                      scan_status_.ok() ? "the amdgpu driver lists no GPU" : Message(scan_status_),
                      Join(on_bus, ", "))};
}

void InventoryMonitor::Refresh() {
  if (overrides_.switching.empty()) ScanIfChanged();  // in a switch, the card is gone for a moment
  health_checker_.CheckHealth(overrides_.switching, !overrides_.free_driver);
  OfferOptions offer = options_.offer;
  if (overrides_.sharing != Sharing::kDefault) offer.sharing = overrides_.sharing;
  offer.cordoned = overrides_.cordoned;
  offer.node_memory = node_memory_;
  Inventory inventory = MakeOffer(health_checker_.Verdicts(), offer, overrides_.awaited);
  const Status cdi = WriteCdiSpec(options_.cdi_spec_dir, inventory);

  NodeProblem problem = inventory.empty() ? ExplainEmptyInventory() : CheckForRival();
  if (problem.message.empty()) problem = CheckStateFolder();
  if (problem.message.empty() && !cdi.ok()) problem = {NodeProblem::Reason::kOther, Message(cdi)};
  readiness_problem_.Report(problem.message.empty() ? "" : "offering no GPU: " + problem.message);
  for (OfferedDevice& device : inventory) {
    if (problem.message.empty()) break;
    device.info.healthy = false;
    // Schedulers place nothing more here. But a kubelet that restarts would fail the pods whose
    // slots are unhealthy.
    if (problem.reason != NodeProblem::Reason::kStateFolder) device.takes_pods = false;
  }
  // Nothing announces a lost CDI spec, or the end of a problem.
  next_refresh_ = After(seconds(problem.message.empty() ? 4 : 0));
  Publish(std::move(inventory), problem);
}

void InventoryMonitor::Publish(Inventory inventory, const NodeProblem& problem) {
  {
    const MutexLock lock(mutex_);
    samples_ = health_checker_.samples();
    if (*inventory_ == inventory && problem_ == problem && found_ == scanned_ &&
        health_report_ == health_checker_.health_report())
      return;
    LogNewGpus(*inventory_, inventory);
    found_ = scanned_;
    health_report_ = health_checker_.health_report();
    inventory_ = std::make_shared<Inventory>(std::move(inventory));
    problem_ = problem;
  }
  changed_.Notify();
}

}  // namespace amvgpu
