// What reaches the coordinator, on through the decisions behind it; and `plan`'s files.
#include "api/names.h"
#include "api/registration.h"
#include "console/manifests/manifests.h"
#include "coordinator/extender/extender.h"
#include "coordinator/webhook/webhook.h"
#include "http/json_route.h"
#include "kube/watch_stream.h"
#include "scheduler/scheduler.h"
#include "tests/fuzz/targets.h"

namespace amvgpu::fuzz {
namespace {

void LeadOneNode(Scheduler& scheduler) {
  std::vector<Device> cards(
      2,
      {.slots = 10, .memory = MiB{65536}, .cus = Cus{104}, .type = "AMD MI210", .healthy = true});
  cards[0].id = "a";
  cards[1].id = "b";
  ClusterNode node{{.uid = "n",
                    .name = "n",
                    .annotations = {{names::kRegistration, EncodeDevices(cards)}},
                    .allocatable = {{names::kGpu, "20"}}}};
  node.resources = ResourceListOfNode({{"cpu", 64'000}});
  Require(scheduler.UpdateNode(node).ok());
  scheduler.StartLeading();
}

Status Post(const http::Route& route, std::string_view body) {
  const http::Response response = route.handle({.body = std::string(body)});
  if (response.status != 200) return Invalid("{}", response.body);
  const json::value answer = ParseJson(response.body).value_or(nullptr);
  const std::string refusal =
      AsString(At(answer, {"Error"})) + AsString(At(answer, {"response", "status", "message"}));
  return refusal.empty() ? OkStatus() : Invalid("{}", refusal);
}

Status TakeAdmission(std::string_view input) {
  SharedScheduler shared({});
  LeadOneNode(*shared.Lock());
  // Nothing listens there, so every claim is missing.
  static kube::Client client(
      kube::Connection{.server = "http://localhost", .unix_socket = Scratch() + "/api.sock"});
  const ClaimStore claims(client, Delivery::kDevicePlugin);
  return Post(
      http::JsonRoute("/webhook", std::bind_front(Review, std::ref(shared), std::cref(claims))),
      input);
}

Status TakeExtender(std::string_view input) {
  SharedScheduler shared({});
  LeadOneNode(*shared.Lock());
  Status status;
  for (const http::Route& route : ExtenderRoutes(shared)) status.Update(Post(route, input));
  return status;
}

Status TakeWatch(std::string_view input) {
  Scheduler scheduler({});
  scheduler.SetTime(1);
  LeadOneNode(scheduler);
  kube::WatchStream stream([&](const json::value& event) {
    const json::value& object = At(event, {"object"});
    if (const std::string kind = AsString(At(object, {"kind"})); kind == "Node") {
      scheduler.UpdateNode(ReadClusterNode(object)).IgnoreError();
    } else if (kind != "Pod") {
      scheduler.UpdateObject(kind, object);
    } else if (At(event, {"type"}) == "DELETED") {
      scheduler.RemovePod(ReadPod(object).uid);
    } else {
      scheduler.UpdatePod(ReadClusterPod(object));
    }
    while (scheduler.HasWork()) scheduler.ScheduleOne();
  });
  RETURN_IF_ERROR(stream.Take(input.substr(0, input.size() / 2)));
  return stream.Take(input.substr(input.size() / 2));
}

Status TakeManifests(std::string_view input) {
  std::vector<std::string> warnings;
  return console::ParseManifests("file", std::string(input), warnings).status();
}

}  // namespace

Targets RequestTargets() {
  return {{"admission", TakeAdmission},
          {"extender", TakeExtender},
          {"manifests", TakeManifests},
          {"watch", TakeWatch}};
}

}  // namespace amvgpu::fuzz
