#include "daemon/reporting/publisher.h"

#include "base/collections.h"
#include "base/files.h"
#include "base/release.h"
#include "daemon/allocation/node_access.h"
#include "daemon/reporting/labels.h"

namespace amvgpu {

Publisher::Publisher(Options options, kube::Client& client, const NodeWatcher& watcher,
                     const InventoryMonitor& inventory, const Partitioner& partitioner,
                     const DmemKeeper* dmem, const DraDriver* driver)
    : options_(std::move(options)),
      client_(client),
      watcher_(watcher),
      inventory_(inventory),
      partitioner_(partitioner),
      dmem_(dmem),
      driver_(driver) {
  for (const ChangeSignal* signal :
       {&watcher.node_changed(), &inventory.changed(), &partitioner.changed(),
        dmem == nullptr ? nullptr : &dmem->changed(),
        driver == nullptr ? nullptr : &driver->changed()}) {
    if (signal != nullptr) subscriptions_.push_back(signal->Subscribe([this] { worker_.Wake(); }));
  }
  worker_.Start([this](const std::stop_token&) { return Publish(); });
}

NodeReport Publisher::Describe(const Status& claim_support) const {
  const PartitionReport partitions = partitioner_.report();
  NodeReport report{.inventory = *inventory_.inventory()};
  Devices devices;
  std::vector<Gpu> gpus;
  for (const OfferedDevice& device : report.inventory) {
    devices.push_back(&device);
    gpus.push_back(device.gpu);
  }
  report.status = {.release = Release(),
                   .mode = NameOf(options_.mode),
                   .problem = inventory_.problem(),
                   .no_dmem = dmem_ == nullptr ? "" : dmem_->WhyNone(),
                   .partition_problem = partitions.problem,
                   .has_kfd_node = Exists(options_.hardware.dev_root + "/" + kKfdNode),
                   .groups = GroupsThatMayOpen(devices, options_.hardware.dev_root),
                   .cards = DescribeCards(report.inventory, inventory_.health_report().cards,
                                          partitions.boards, partitions.progress),
                   .own_namespace = options_.own_namespace,
                   .dmem_headroom = dmem_ == nullptr ? MiB{} : dmem_->headroom(),
                   .serves_claims = claim_support.ok(),
                   .no_claims = Message(claim_support),
                   .resizes = options_.mode == Mode::kCoordinator};
  const auto module_file = [&](const char* name) {
    return ReadValue(options_.hardware.sysfs_root + "/module/amdgpu/" + name).value_or("");
  };
  if (options_.node_labels)
    report.labels =
        LabelsFor(gpus, partitions.boards, {module_file("version"), module_file("srcversion")});
  return report;
}

Duration Publisher::Publish() {
  // An old and a new instance may disagree for a while, and must not race each other flat out.
  constexpr auto kBetweenWrites = std::chrono::seconds(1);
  if (Clock::now() < next_write_) return TimeLeft(next_write_);
  const std::optional<ClusterNode> node = watcher_.node();
  const std::optional<Status> claim_support =
      driver_ == nullptr ? Invalid("DRA needs mode coordinator") : driver_->support();
  const std::optional<json::value> patch =
      node && claim_support ? NodePatch(*node, Describe(*claim_support)) : std::nullopt;
  if (!node || !patch) return std::chrono::minutes(1);
  next_write_ = After(kBetweenWrites);
  const Status status =
      client_.MergePatch(kube::NodePath(node->name), *patch, kube::Soon()).status();
  problem_.Report(Message(WithContext(status, "cannot publish the node's GPUs")));
  return 5 * kBetweenWrites;
}

}  // namespace amvgpu
