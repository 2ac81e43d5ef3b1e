// Wires the node's parts together. Members are declared in the order in which they depend on
// each other, so they stop in the reverse.
#include "daemon/plugin.h"

#include <optional>

#include "base/files.h"
#include "base/installation.h"
#include "base/log.h"
#include "daemon/allocation/collector.h"
#include "daemon/deviceplugin/exclusive_allocator.h"
#include "daemon/deviceplugin/metered_allocator.h"
#include "daemon/deviceplugin/records.h"
#include "daemon/deviceplugin/registrars.h"
#include "daemon/deviceplugin/slice_allocator.h"
#include "daemon/deviceplugin/sockets.h"
#include "daemon/dra/driver.h"
#include "daemon/enforcement/grace_enforcer.h"
#include "daemon/enforcement/usage_watch.h"
#include "daemon/inventory/monitor.h"
#include "daemon/plugin_partition_host.h"
#include "daemon/reporting/fault_clearer.h"
#include "daemon/reporting/health_reporter.h"
#include "daemon/reporting/idle_reporter.h"
#include "daemon/reporting/node_metrics.h"
#include "daemon/reporting/pod_reporter.h"
#include "daemon/reporting/publisher.h"
#include "daemon/reporting/scale_down_guard.h"
#include "daemon/resizing/slice_controller.h"
#include "hardware/kfd_usage.h"
#include "http/server.h"
#include "kube/cache_metrics.h"

namespace amvgpu {
namespace {

CheckpointReader CheckpointReaderOf(const PluginOptions& options) {
  return std::bind_front(ReadCheckpoint, options.folders.kubelet);
}

// Set only for a plugin in a pod in coordinator mode, where its readiness decides about bindings.
std::optional<PluginPlace> PlaceOfOwnPod(const PluginOptions& options) {
  if (options.offer.mode != Mode::kCoordinator || options.own_namespace.empty())
    return std::nullopt;
  return PluginPlace{options.node_name, options.own_namespace};
}

// Null unless the coordinator books the node's devices, since only it allocates claims.
std::unique_ptr<DraDriver> StartDraDriver(const PluginOptions& options, const DraParts& parts) {
  if (options.offer.mode != Mode::kCoordinator) return nullptr;
  return std::make_unique<DraDriver>(
      DraOptions{options.delivery, options.folders, options.node_name, options.runtime_socket},
      parts);
}

// What only the two slicing modes need.
struct Slicing {
  Slicing(const PluginOptions& options, const InventoryMonitor& inventory, kube::Client& client,
          NodeWatcher& watcher, kube::Events& events, GrantStore& store, DmemKeeper& dmem,
          AllocationMeter& meter)
      : preparer({options.hardware.sysfs_root, options.hardware.dev_root,
                  !options.folders.cdi_specs.empty(), options.hip_log_level},
                 store, events),
        watch(options.hardware, options.kill_over_limit, watcher, store, dmem, events),
        reporter(options.offer.mode, CheckpointReaderOf(options), inventory, client, watcher, store,
                 watch),
        driver(StartDraDriver(options,
                              {inventory, client, watcher, store, preparer, dmem, events, meter})),
        collector(options.folders.cgroups, CheckpointReaderOf(options), inventory, watcher, store,
                  preparer),
        allocator({options.offer.mode, options.folders.kubelet, options.hardware.sysfs_root},
                  inventory, watcher, preparer, dmem, events) {}

  Preparer preparer;
  SliceWatch watch;
  PodReporter reporter;
  std::unique_ptr<DraDriver> driver;  // before the collector frees the grants that it looks for
  Collector collector;
  SliceAllocator allocator;
};

// Null in exclusive mode if there are no credentials, since that mode can do without.
StatusOr<std::unique_ptr<kube::Client>> Connect(const PluginOptions& options) {
  StatusOr<kube::Connection> connection = kube::LoadConnection(options.kubeconfig);
  if (options.offer.mode == Mode::kExclusive &&
      connection.status().code() == StatusCode::kNotFound) {
    log::Info("running without the API server: no events and no node annotation");
    return std::unique_ptr<kube::Client>();
  }
  RETURN_IF_ERROR(connection.status());
  if (options.node_name.empty())
    return Invalid("this node's name is unknown: set NODE_NAME or --node-name");
  return std::make_unique<kube::Client>(*std::move(connection));
}

// Null in exclusive mode, which keeps no grants.
StatusOr<std::unique_ptr<GrantStore>> OpenStore(const PluginOptions& options) {
  if (options.offer.mode == Mode::kExclusive) return std::unique_ptr<GrantStore>();
  const std::string beside_program = InstalledFile("libamvgpu.so");
  constexpr size_t kLargestHook = 16 << 20;
  const StatusOr<std::string> hook =
      ReadFile(options.hook_library.empty() ? beside_program : options.hook_library, kLargestHook);
  if (!hook.ok())
    return WithContext(hook.status(), "cannot read the hook, libamvgpu.so (see --hook-library)");
  return GrantStore::Open(options.folders.state, *hook, options.grants,
                          options.folders.claim_files);
}

}  // namespace

Status RunPlugin(const PluginOptions& options, const std::function<void()>& wait) {
  const auto supervisor =
      SupervisorLink::IsOffered() ? std::make_unique<SupervisorLink>() : nullptr;
  ASSIGN_OR_RETURN(const std::unique_ptr<kube::Client> client, Connect(options));
  kube::Events events(client.get(), "amvgpu-plugin", options.node_name);
  if (supervisor && !supervisor->last_crash().empty())
    events.WarnNode("GPUPluginCrashed",
                    fmt::format("amvgpu's plugin died of {}, and was started again; the log of its "
                                "pod has what it did before",
                                supervisor->last_crash()));
  ASSIGN_OR_RETURN(const std::unique_ptr<GrantStore> store, OpenStore(options));
  InventoryMonitor::Options monitoring{options.hardware,
                                       options.offer,
                                       options.health,
                                       options.folders.state,
                                       options.folders.cdi_specs,
                                       RivalFinder(options.folders.kubelet)};
  if (store)
    monitoring.check_state = [&store]() -> StatusOr<bool> {
      RETURN_IF_ERROR(store->Repair());
      return store->had_grants();
    };
  InventoryMonitor inventory(std::move(monitoring), events);

  const bool has_coordinator = options.offer.mode == Mode::kCoordinator;
  const auto watcher =
      client ? std::make_unique<NodeWatcher>(*client, options.node_name, has_coordinator) : nullptr;
  DmemKeeper dmem(options.dmem,
                  {options.folders.cgroups, options.hardware, CheckpointReaderOf(options),
                   store.get(), watcher.get()},
                  inventory, events);
  AllocationMeter meter;
  std::optional<Slicing> slicing;
  if (store) slicing.emplace(options, inventory, *client, *watcher, events, *store, dmem, meter);
  const DraDriver* const driver = slicing ? slicing->driver.get() : nullptr;
  const HolderLister holders(options.offer.mode, options.folders.cgroups,
                             CheckpointReaderOf(options), watcher.get(), store.get());
  PluginPartitionHost partition_host(options.offer, inventory, holders, client.get(),
                                     watcher.get());
  const StateLayout state{options.folders.state};
  const Partitioner partitioner({options.partitions, options.hardware, options.node_name,
                                 state.Partitions(), state.PartitionLock(),
                                 options.offer.mode == Mode::kHami, partition_host, events});
  const HealthReporter health_reporter(inventory, holders, events);
  const UsageWatch usage_watch(options.hardware, options.folders.cgroups, state.Activity(),
                               inventory, holders, watcher.get(),
                               slicing ? &slicing->watch : nullptr, events);
  // In the other modes, no admission policy guards the annotations that these go by.
  std::optional<GraceEnforcer> grace_enforcer;
  std::optional<SliceController> slice_controller;
  std::optional<IdleReporter> idle_reporter;
  if (has_coordinator) {
    grace_enforcer.emplace(options.hardware, *watcher, events);
    slice_controller.emplace(
        options.hardware, CheckpointReaderOf(options),
        SliceController::Parts{inventory, *watcher, *store, slicing->preparer, dmem, events});
    idle_reporter.emplace(*watcher, usage_watch);
  }
  std::optional<ScaleDownGuard> scale_down_guard;
  std::optional<Publisher> publisher;
  std::optional<FaultClearer> fault_clearer;
  if (client) {
    publisher.emplace(Publisher::Options{options.offer.mode, options.hardware,
                                         options.own_namespace, options.node_labels},
                      *client, *watcher, inventory, partitioner, slicing ? &dmem : nullptr, driver);
    fault_clearer.emplace(*client, *watcher, inventory, events);
    // A whole card takes one of few amd.com/gpu, which autoscalers understand.
    scale_down_guard.emplace(options.blocks_scale_down && slicing, *client, *watcher);
  }

  ExclusiveAllocator exclusive(
      {options.folders.kubelet, !options.folders.cdi_specs.empty(), options.spread_whole_gpus},
      inventory, dmem);
  MeteredAllocator for_gpus(meter,
                            slicing ? static_cast<Allocator&>(slicing->allocator) : exclusive);
  MeteredAllocator for_profiles(meter, exclusive);
  const Registrars registrars(options.folders.kubelet, inventory, for_gpus, for_profiles,
                              supervisor.get(), PlaceOfOwnPod(options));

  const auto readiness = [&] {
    // Or else `helm install --wait` and rolling upgrades would stall on such a node.
    const NodeProblem problem = inventory.problem();
    if (problem.has_nothing_to_serve()) return OkStatus();
    if (!problem.message.empty()) return Unavailable("{}", problem.message);
    RETURN_IF_ERROR(registrars.Readiness());
    if (slicing) RETURN_IF_ERROR(watcher->Readiness());
    return driver == nullptr ? OkStatus() : driver->Readiness();
  };
  const auto scrape = [&](const http::Request&) {
    const std::shared_ptr<const Inventory> current = inventory.inventory();
    const PartitionReport partitions = partitioner.report();
    http::Metrics metrics;
    WriteNodeMetrics({.node = options.node_name,
                      .ready = readiness().ok(),
                      .inventory = *current,
                      .cards = DescribeCards(*current, inventory.health_report().cards,
                                             partitions.boards, partitions.progress),
                      .samples = inventory.samples(),
                      .shares = holders.Take(*current),
                      .processes = HasKfdUsage(options.hardware.sysfs_root)
                                       ? std::optional(usage_watch.processes())
                                       : std::nullopt,
                      .activities = usage_watch.activities()},
                     metrics);
    meter.Write(options.node_name, metrics);
    if (watcher) kube::WriteCacheMetrics(watcher->states(), metrics);
    return std::move(metrics).ToResponse();
  };
  std::vector<http::Route> routes = http::ProbeRoutes(readiness);
  routes.push_back({http::Route::Method::kGet, "/metrics", scrape, /*blocks=*/true});
  ASSIGN_OR_RETURN(const auto server,
                   http::Server::Start({options.probe_address}, std::move(routes)));
  wait();
  return OkStatus();
}

}  // namespace amvgpu
