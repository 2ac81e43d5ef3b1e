#include "coordinator/reports/report_builder.h"

#include "base/collections.h"

namespace amvgpu {
namespace {

// What a Project has to do with one node.
struct Concern {
  const NodeInfo* node = nullptr;
  bool is_assigned = false;
  NodeUse slices;
};

// All partitions of a card stay together, because their names count them.
ReportedNode ReportOn(Concern concern) {
  const NodeInfo& node = *concern.node;
  std::set<std::string> addresses;
  for (const Device& device : node.offer.devices) {
    if (concern.slices.contains(device.id) && !device.address.empty())
      addresses.insert(device.address);
  }
  ReportedNode reported{node.state, node.slots > 0};
  for (const Device& device : node.offer.devices) {
    if (!concern.is_assigned && !concern.slices.contains(device.id) &&
        !addresses.contains(device.address))
      continue;
    Device& copy = reported.offer.devices.emplace_back(device);
    copy.xgmi_peers = {};
    copy.facts = {.gfx_version = device.facts.gfx_version};
    if (Contains(node.offer.cordoned, device.id)) reported.offer.cordoned.push_back(device.id);
    if (const Fault* const fault = Find(node.faults.by_device, device.id))
      reported.faults[device.address] = {fault->cause, fault->lasting};
  }
  reported.use = std::move(concern.slices);
  return reported;
}

json::value ObjectOf(const Project& project, const Catalog::Record& record) {
  const json::object metadata = {
      {"name", project.name}, {"uid", record.uid}, {"creationTimestamp", project.created}};
  return {{"metadata", metadata}, {"spec", record.spec}, {"status", record.status}};
}

}  // namespace

ReportBuilder::ReportBuilder(const Cache& cache) : cache_(cache) {
  for (const auto& node : cache.nodes()) {
    if (node->uid.empty() || node->offer.devices.empty()) continue;
    Pool& pool = pools_[{ValueOf(node->labels, cache.settings().zone_label), node->project}];
    pool.example = node.get();
    ++pool.summary.total;
    pool.summary.ready += node->state == NodeState::kReady ? 1 : 0;
    for (const Device& device : node->offer.devices) pool.summary.gpus += kWholeCard / device.parts;
    if (!node->project.empty()) assigned_.emplace(node->project, node.get());
  }
}

ProjectReport ReportBuilder::ReportOf(const Project& project) const {
  ProjectReport report{
      .project = ObjectOf(project, cache_.catalog().records.at({"Project", "", project.name})),
      .zone_label = cache_.settings().zone_label};
  for (const auto& [place, pool] : pools_) {
    const std::string& name = place.first;
    if (!Serves(*pool.example, project.name) ||
        (!project.zones.empty() && !Contains(project.zones, name)))
      continue;
    ZoneSummary& zone = report.zones[name];
    zone = {zone.ready + pool.summary.ready, zone.total + pool.summary.total,
            zone.gpus + pool.summary.gpus};
  }

  std::map<std::string, Concern> concerns;  // by node
  for (auto [it, end] = assigned_.equal_range(project.name); it != end; ++it)
    concerns[it->second->name] = {it->second, /*is_assigned=*/true};
  for (const PodInfo* pod : cache_.NamespaceOf(project.name).pods) {
    for (const Allocation& allocation : pod->allocations) {
      for (const DeviceShare& share : allocation.shares) {
        Concern& concern = concerns[pod->node->name];
        concern.node = pod->node;
        CardUse& card = concern.slices[share.id];
        if (pod->state == PodState::kBound) card.pods.try_emplace(pod->name);
      }
    }
  }
  size_t devices = 0;
  size_t slices = 0;
  for (auto& [name, concern] : concerns) {
    ReportedNode node = ReportOn(std::move(concern));
    devices += node.offer.devices.size();
    for (const auto& [id, card] : node.use) slices += card.pods.size();
    if (devices > kMaxDevices || slices > kMaxSlices) {
      ++report.nodes_left_out;
    } else {
      report.nodes[name] = std::move(node);
    }
  }
  return report;
}

void FillInUse(const NodeUse& measured, NodeUse& reported) {
  for (auto& [id, card] : reported) {
    const CardUse* const of_card = Find(measured, id);
    for (auto& [name, of_pod] : card.pods) {
      if (const CardUse::OfPod* const found =
              of_card == nullptr ? nullptr : Find(of_card->pods, name))
        of_pod = *found;
    }
  }
}

}  // namespace amvgpu
