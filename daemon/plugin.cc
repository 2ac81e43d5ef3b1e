// Wires the node's parts together. Members are declared in the order in which they depend on
// each other, so they stop in the reverse.
#include "daemon/plugin.h"

#include <optional>

#include "base/files.h"
#include "base/log.h"
#include "daemon/allocation/collector.h"
#include "daemon/deviceplugin/allocation_meter.h"
#include "daemon/deviceplugin/exclusive_allocator.h"
#include "daemon/deviceplugin/registrars.h"
#include "daemon/deviceplugin/slice_allocator.h"
#include "daemon/enforcement/usage_watch.h"
#include "daemon/inventory/monitor.h"
#include "daemon/reporting/fault_clearer.h"
#include "daemon/reporting/health_reporter.h"
#include "daemon/reporting/node_metrics.h"
#include "daemon/reporting/pod_reporter.h"
#include "daemon/reporting/publisher.h"
#include "hardware/kfd_usage.h"
#include "http/server.h"
#include "kube/cache_metrics.h"

namespace amvgpu {
namespace {

// What only the two slicing modes need.
struct Slicing {
  Slicing(const PluginOptions& options, const InventoryMonitor& inventory, kube::Client& client,
          NodeWatcher& watcher, kube::Events& events, std::unique_ptr<GrantStore> grant_store)
      : store(std::move(grant_store)),
        dmem(options, inventory, *store, events),
        watch(options, watcher, *store, dmem, events),
        reporter(options, inventory, client, watcher, *store, watch),
        collector(options, inventory, watcher, *store),
        allocator(options, inventory, watcher, *store, dmem, events) {}

  std::unique_ptr<GrantStore> store;
  DmemKeeper dmem;
  SliceWatch watch;
  PodReporter reporter;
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

StatusOr<std::unique_ptr<GrantStore>> OpenStore(const PluginOptions& options) {
  const std::string beside_program =
      FolderOf(FolderOf(RealPath("/proc/self/exe"))) + "/lib/libamvgpu.so";
  constexpr size_t kLargestHook = 16 << 20;
  const StatusOr<std::string> hook =
      ReadFile(options.hook_library.empty() ? beside_program : options.hook_library, kLargestHook);
  if (!hook.ok()) return WithContext(hook.status(), "the hook is missing (see --hook-library)");
  return GrantStore::Open(options.state_dir, *hook);
}

}  // namespace

Status RunPlugin(const PluginOptions& options, const std::function<void()>& wait) {
  ASSIGN_OR_RETURN(const std::unique_ptr<kube::Client> client, Connect(options));
  kube::Events events(client.get(), "amvgpu-plugin", options.node_name);
  InventoryMonitor inventory(options, events);

  const auto watcher = client ? std::make_unique<NodeWatcher>(*client, options.node_name) : nullptr;
  std::optional<Slicing> slicing;
  if (options.offer.mode != Mode::kExclusive) {
    ASSIGN_OR_RETURN(std::unique_ptr<GrantStore> store, OpenStore(options));
    slicing.emplace(options, inventory, *client, *watcher, events, std::move(store));
  }
  const HolderLister holders(options, watcher.get(), slicing ? slicing->store.get() : nullptr);
  const Partitioner partitioner({options, inventory, holders, events, client.get(), watcher.get()});
  const HealthReporter health_reporter(inventory, holders, events);
  const UsageWatch usage_watch(options, inventory, slicing ? &slicing->watch : nullptr, events);
  std::optional<Publisher> publisher;
  std::optional<FaultClearer> fault_clearer;
  if (client) {
    publisher.emplace(options, *client, *watcher, inventory, partitioner,
                      slicing ? &slicing->dmem : nullptr);
    fault_clearer.emplace(*client, *watcher, inventory, events);
  }

  ExclusiveAllocator exclusive(options, inventory);
  AllocationMeter meter;
  AllocationMeter::Metered for_gpus(
      meter, slicing ? static_cast<Allocator&>(slicing->allocator) : exclusive);
  AllocationMeter::Metered for_profiles(meter, exclusive);
  const Registrars registrars(options.kubelet_dir, inventory, for_gpus, for_profiles);

  const auto readiness = [&] {
    // Or else `helm install --wait` and rolling upgrades would stall on such a node.
    const Status offer = inventory.Readiness();
    if (MeansNothingToServe(Message(offer))) return OkStatus();
    RETURN_IF_ERROR(offer);
    RETURN_IF_ERROR(registrars.Readiness());
    return slicing ? watcher->Readiness() : OkStatus();
  };
  const auto scrape = [&](const std::string& /*body*/) {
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
                                       : std::nullopt},
                     metrics);
    meter.Write(options.node_name, metrics);
    if (watcher) kube::WriteCacheMetrics(watcher->states(), metrics);
    return std::move(metrics).ToResponse();
  };
  std::vector<http::Route> routes = http::ProbeRoutes(readiness);
  routes.push_back({http::Route::Method::kGet, "/metrics", scrape});
  ASSIGN_OR_RETURN(const auto server,
                   http::Server::Start({options.probe_address}, std::move(routes)));
  wait();
  return OkStatus();
}

}  // namespace amvgpu
