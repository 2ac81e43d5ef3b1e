#include "coordinator/extender/binder.h"

#include <ctime>

#include "api/booking.h"
#include "http/json_route.h"

namespace amvgpu {
namespace {

Status Bind(kube::Client& client, SharedScheduler& shared, const Leadership& leadership,
            const json::value& arguments) {
  const auto field = [&](std::string_view key) { return AsString(At(arguments, {key})); };
  const PodName pod{field("PodNamespace"), field("PodName")};
  const std::string node = field("Node");
  Allocations allocations;
  {
    const auto scheduler = shared.Lock();
    if (!scheduler->leading() || !leadership.MayWrite())
      return Unavailable("the coordinator is not leading");
    ASSIGN_OR_RETURN(allocations, scheduler->Reserve(field("PodUID"), node));
  }
  const std::string allocated = EncodeBooking(allocations);
  const json::value annotations = kube::ToJsonObject(
      allocated.empty() ? StringMap() : BookingAnnotations(allocated, node, std::time(nullptr)));
  const json::value binding = {
      {"metadata", {{"name", pod.name}, {"uid", field("PodUID")}, {"annotations", annotations}}},
      {"target", {{"kind", "Node"}, {"name", node}}}};
  RETURN_IF_ERROR(
      client.CreateOnce(fmt::format("{}/binding?timeout={}ms", kube::PodPath(pod), kBindTimeout),
                        binding, After(Duration(kBindTimeout))));
  log::Info("bound {} to {}: {}", pod.Text(), node, allocated);
  return OkStatus();
}

}  // namespace

http::Route BindRoute(kube::Client& client, SharedScheduler& scheduler,
                      const Leadership& leadership) {
  const auto bind = [&](const json::value& arguments) -> json::value {
    return json::object{{"Error", Message(Bind(client, scheduler, leadership, arguments))}};
  };
  return http::JsonRoute("/bind", bind, /*blocks=*/true);
}

}  // namespace amvgpu
