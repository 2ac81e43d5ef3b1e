#include "coordinator/extender/binder.h"

#include <ctime>

#include "api/booking.h"
#include "api/names.h"
#include "base/collections.h"
#include "coordinator/claims/claim_writer.h"
#include "http/json_route.h"
#include "scheduler/cache/owner_chain.h"
#include "scheduler/decide/burst_limits.h"

namespace amvgpu {
namespace {

// Nothing for a pod whose claims need no allocation from us now.
StatusOr<std::optional<ClusterPod>> AwaitClaims(SharedScheduler& shared, const ClaimStore& claims,
                                                const std::string& uid) {
  {
    const auto scheduler = shared.Lock();
    const PodInfo* const pod = scheduler->cache().FindPod(uid);
    if (pod == nullptr || pod->state >= PodState::kBound || !pod->requirements->by_claim)
      return std::nullopt;
  }
  // kube-scheduler allows the whole call 30 s.
  ASSIGN_OR_RETURN(ClusterPod pod, claims.AwaitPod(uid, After(std::chrono::seconds(15))));
  if (shared.settings().AllocatesClaims(pod.scheduler)) return std::nullopt;
  return pod;
}

// The plugin reads no owners, so the Binding copies what they say to the pod.
StringMap OptionsForNode(const Cache& cache, const std::string& uid) {
  const PodInfo* const pod = cache.FindPod(uid);
  if (pod == nullptr || !pod->requirements->uses_devices()) return {};
  const std::optional<bool> visible_devices_env =
      TraceOwners(cache.catalog(), cache.settings(), pod->name.ns, *pod->owner)
          .options.visible_devices_env;
  StringMap annotations;
  if (visible_devices_env)
    annotations[names::kVisibleDevicesEnv] = *visible_devices_env ? "true" : "false";
  if (const MiB most = pod->elasticity.max_memory; most > MiB{})
    annotations[names::kMaxMemory] = std::to_string(most.count);
  if (!cache.bursters().contains(pod)) return annotations;
  const std::map<const PodInfo*, MiB> limits = DecideBurstLimits(cache);
  if (const MiB* const limit = Find(limits, pod))
    annotations[names::kBurstLimit] = std::to_string(limit->count);
  return annotations;
}

Status Bind(kube::Client& client, SharedScheduler& shared, const ClaimStore& claims,
            PluginProbe& plugins, const Leadership& leadership, const json::value& arguments) {
  const auto field = [&](std::string_view key) { return AsString(At(arguments, {key})); };
  const PodName pod{field("PodNamespace"), field("PodName")};
  const std::string node = field("Node");
  ASSIGN_OR_RETURN(const std::optional<ClusterPod> with_claims,
                   AwaitClaims(shared, claims, field("PodUID")));
  RETURN_IF_ERROR(plugins.Check(node));
  Allocations allocations;
  std::vector<Device> devices;
  ClaimSharing sharing;
  StringMap annotations;
  {
    const auto scheduler = shared.Lock();
    if (!scheduler->leading() || !leadership.MayWrite())
      return Unavailable("the coordinator is not leading");
    ASSIGN_OR_RETURN(allocations, scheduler->Reserve(field("PodUID"), node));
    if (with_claims) devices = scheduler->cache().FindNode(node)->offer.devices;
    sharing = scheduler->SharingOf(field("PodUID"));
    annotations = OptionsForNode(scheduler->cache(), field("PodUID"));
  }
  if (with_claims) {
    // The scheduler keeps the devices for twice kBindTimeout, and the Binding needs the rest.
    RETURN_IF_ERROR(AllocateClaims(client, claims, *with_claims,
                                   AllocationsOfClaims(*with_claims, allocations, node, devices),
                                   sharing, After(Duration(kBindTimeout * 4 / 5))));
    if (!leadership.MayWrite()) return Unavailable("the coordinator is not leading");
  }

  const std::string allocated = EncodeBooking(allocations);
  if (!allocated.empty())
    annotations.merge(BookingAnnotations(allocated, node, std::time(nullptr)));
  const json::value binding = {{"metadata",
                                {{"name", pod.name},
                                 {"uid", field("PodUID")},
                                 {"annotations", kube::ToJsonObject(annotations)}}},
                               {"target", {{"kind", "Node"}, {"name", node}}}};
  RETURN_IF_ERROR(
      client.CreateOnce(fmt::format("{}/binding?timeout={}ms", kube::PodPath(pod), kBindTimeout),
                        binding, After(Duration(kBindTimeout))));
  log::Info("bound {} to {}: {}", pod.Text(), node, allocated);
  return OkStatus();
}

}  // namespace

http::Route BindRoute(kube::Client& client, SharedScheduler& scheduler, const ClaimStore& claims,
                      PluginProbe& plugins, const Leadership& leadership) {
  const auto bind = [&](const json::value& arguments) -> json::value {
    return json::object{
        {"Error", Message(Bind(client, scheduler, claims, plugins, leadership, arguments))}};
  };
  return http::JsonRoute("/bind", bind, /*blocks=*/true);
}

}  // namespace amvgpu
