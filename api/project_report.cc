#include "api/project_report.h"

#include <algorithm>

#include "api/names.h"
#include "api/project.h"
#include "api/registration.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

struct UseField {
  const char* name;
  std::optional<std::int64_t> CardUse::OfPod::* member;
};

constexpr std::array kUseFields = {UseField{"limitMiB", &CardUse::OfPod::limit},
                                   UseField{"usedMiB", &CardUse::OfPod::used},
                                   UseField{"cus", &CardUse::OfPod::cus},
                                   UseField{"burstMiB", &CardUse::OfPod::burst},
                                   UseField{"peakMiB", &CardUse::OfPod::peak},
                                   UseField{"busyCus", &CardUse::OfPod::busy_cus},
                                   UseField{"observedSeconds", &CardUse::OfPod::observed_seconds},
                                   UseField{"idleSeconds", &CardUse::OfPod::idle_seconds}};

json::array EncodeUse(const NodeUse& use) {
  json::array slices;
  for (const auto& [id, card] : use) {
    for (const auto& [name, of_pod] : card.pods) {
      json::object slice = {{"device", id}, {"pod", name.name}};
      for (const UseField& field : kUseFields) {
        if (const std::optional<std::int64_t>& value = of_pod.*field.member)
          slice[field.name] = *value;
      }
      if (of_pod.containers_with_idle_time != of_pod.containers) slice.erase("idleSeconds");
      slices.push_back(std::move(slice));
    }
  }
  return slices;
}

NodeUse DecodeUse(const json::value& slices, const std::string& ns) {
  NodeUse use;
  for (const json::value& slice : AsArray(slices)) {
    CardUse& card = use[AsString(At(slice, {"device"}))];
    CardUse::OfPod& of_pod = card.pods[{ns, AsString(At(slice, {"pod"}))}];
    for (const UseField& field : kUseFields)
      of_pod.*field.member = AsInteger(At(slice, {field.name}));
    if (of_pod.used) card.used = card.used.value_or(0) + *of_pod.used;
  }
  return use;
}

json::object EncodeNode(const ReportedNode& node) {
  json::object faults;
  for (const auto& [address, health] : node.faults)
    faults[address] = {{"fault", health.fault}, {"lasting", health.lasting}};
  return {{"state", NameOf(node.state)},
          {"offersGpus", node.offers_gpus},
          {"devices", EncodeDevices(node.offer.devices)},
          {"cordoned", ToJsonArray(node.offer.cordoned)},
          {"faults", std::move(faults)},
          {"slices", EncodeUse(node.use)}};
}

ReportedNode DecodeNode(const json::value& object, const std::string& ns) {
  using enum NodeState;
  const auto is_named = [&](NodeState it) { return At(object, {"state"}) == NameOf(it); };
  constexpr std::array kStates = {kReady, kUnschedulable, kNotReady};
  const NodeState* const state = FindIf(kStates, is_named);
  const Node registered{.annotations = {{names::kRegistration, AsString(At(object, {"devices"}))}}};
  ReportedNode node{.state = state == nullptr ? kUnknown : *state,
                    .offers_gpus = IsTrue(At(object, {"offersGpus"})),
                    .offer = ReadNodeDevices(registered).value_or(NodeDevices()),
                    .use = DecodeUse(At(object, {"slices"}), ns)};
  node.offer.cordoned = AsStrings(At(object, {"cordoned"}));
  for (const auto& [address, health] : AsObject(At(object, {"faults"})))
    node.faults[address] = {AsString(At(health, {"fault"})), IsTrue(At(health, {"lasting"}))};
  return node;
}

}  // namespace

json::object EncodeProjectReport(const ProjectReport& report) {
  json::array zones;
  for (const auto& [name, zone] : report.zones)
    zones.push_back({{"name", name},
                     {"ready", zone.ready},
                     {"total", zone.total},
                     {"gpus", (zone.gpus + kWholeCard / 2) / kWholeCard}});
  json::object nodes;
  for (const auto& [name, node] : report.nodes) nodes[name] = EncodeNode(node);
  json::object usage;
  for (const auto& [day, rows] : report.usage) usage[day] = EncodeUsageRows(rows);
  json::object fields = {{"project", report.project},
                         {"zoneLabel", report.zone_label},
                         {"zones", std::move(zones)},
                         {"nodes", std::move(nodes)},
                         {"nodesLeftOut", report.nodes_left_out},
                         {"usage", std::move(usage)}};
  SetReportTime(fields, report.time);
  return fields;
}

void SetReportTime(json::object& fields, Time time) { fields["time"] = FormatTime(time); }

ProjectReport ReadProjectReport(const json::value& object, const std::string& ns) {
  const auto count = [](const json::value& parent, const char* key) {
    return static_cast<int>(
        std::clamp<std::int64_t>(AsInteger(At(parent, {key})).value_or(0), 0, 1 << 20));
  };
  const json::value& fields = At(object, {"report"});
  ProjectReport report{.time = ReadTime(At(fields, {"time"})),
                       .project = json::value(At(fields, {"project"}), json::storage_ptr()),
                       .zone_label = AsString(At(fields, {"zoneLabel"})),
                       .nodes_left_out = count(fields, "nodesLeftOut")};
  for (const json::value& zone : AsArray(At(fields, {"zones"})))
    report.zones[AsString(At(zone, {"name"}))] = {count(zone, "ready"), count(zone, "total"),
                                                  count(zone, "gpus") * kWholeCard};
  for (const auto& [name, node] : AsObject(At(fields, {"nodes"})))
    report.nodes[name] = DecodeNode(node, ns);
  for (const auto& [day, rows] : AsObject(At(fields, {"usage"})))
    report.usage[day] = DecodeUsageRows(rows);
  return report;
}

}  // namespace amvgpu
