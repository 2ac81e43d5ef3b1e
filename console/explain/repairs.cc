// Remedies that bring a card, a node or a plugin back into service.
#include "api/names.h"
#include "api/registration.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/explain/remedy_search.h"
#include "model/card_name.h"

namespace amvgpu::console {
namespace {

struct Repair {
  ClusterNode node;  // afterwards
  std::string obstacle;
  Fix fix;
};

ClusterNode WithPlugin(ClusterNode node) {
  node.allocatable[names::kGpu] = "1M";
  return node;
}

ClusterNode WithCardInService(const NodeView& node, const std::string& address) {
  ClusterNode repaired = WithPlugin(node);
  std::vector<Device> devices = node.offer.devices;
  std::vector<std::string> cordoned = node.offer.cordoned;
  for (Device& device : devices) {
    if (device.address != address) continue;
    device.healthy = true;
    std::erase(cordoned, device.id);
  }
  repaired.annotations[names::kRegistration] = EncodeDevices(devices);
  repaired.annotations[names::kCordonedCards] = Join(cordoned, ",");
  return repaired;
}

ClusterNode ServingClaims(ClusterNode node, NodeStatus status) {
  status.serves_claims = true;
  node.annotations[names::kNodeStatus] = EncodeNodeStatus(status);
  return node;
}

ClusterNode BroughtUp(ClusterNode node) {
  node.state = NodeState::kReady;
  std::erase_if(node.taints,
                [](const Taint& it) { return it.key.starts_with("node.kubernetes.io/"); });
  return node;
}

Repair RepairOfCard(const NodeView& node, const Device& card) {
  const ClusterNode repaired = WithCardInService(node, card.address);
  const std::string name = ShownNameOf(card, node.offer.devices);
  const std::string& typed = card.address.empty() ? card.id : card.address;
  const std::string place = fmt::format("card {} of node {}", name, node.name);
  if (card.healthy)
    return {repaired,
            place + " is cordoned",
            {"Uncordon " + place + ".",
             fmt::format("kubectl amvgpu uncordon {} {}", node.name, typed)}};
  if (card.draining)
    return {repaired,
            place + " is changing its mode",
            {"Wait for that change, or withdraw it.", "kubectl amvgpu gpus " + node.name}};

  const CardStatus* const status = node.status ? node.status->FindCard(card.address) : nullptr;
  const std::string why = status != nullptr && !status->health.fault.empty() ? status->health.fault
                          : node.status ? node.status->problem.message
                                        : "";
  return {repaired, fmt::format("{} is unhealthy{}{}", place, why.empty() ? "" : ": ", why),
          status != nullptr && status->health.lasting
              ? Fix{"Have the card checked, and then clear its fault.",
                    fmt::format("kubectl amvgpu clear-fault {} {}", node.name, typed)}
              : Fix{"Repair the card. It serves again by itself.",
                    "kubectl amvgpu doctor --node " + node.name}};
}

std::vector<Repair> RepairsOf(const NodeView& node, const NodeInfo& info, const PodView& pod) {
  if (node.state == NodeState::kUnschedulable)
    return {{BroughtUp(node),
             fmt::format("node {} is cordoned", node.name),
             {"Uncordon the node.", "kubectl uncordon " + node.name}}};
  if (node.state != NodeState::kReady)
    return {{BroughtUp(node),
             fmt::format("node {} is {}", node.name, NameOf(node.state)),
             {"Bring the node back.", "kubectl describe node " + node.name}}};
  std::vector<Repair> repairs;
  const std::string doctor = "kubectl amvgpu doctor --node " + node.name;
  if ((!OffersGpus(node) || info.plugin == PluginState::kNotReady) && !node.offer.devices.empty())
    repairs.push_back({WithPlugin(node),
                       fmt::format("no plugin answers on node {}", node.name),
                       {"Get its plugin running.", doctor}});
  if (IsByClaim(pod) && node.status && !node.status->serves_claims)
    repairs.push_back(
        {ServingClaims(node, *node.status),
         fmt::format("node {} cannot deliver GPUs through DRA: {}", node.name,
                     WhyNoClaims(*node.status)),
         {"Remove that cause. Or set delivery=device-plugin and create the pod again, "
          "with limits.",
          doctor}});
  for (const Device& card : node.offer.devices) {
    if (!card.healthy || Contains(node.offer.cordoned, card.id))
      repairs.push_back(RepairOfCard(node, card));
  }
  return repairs;
}

// With the node's plugin ready.
ClusterChange ChangeFor(const RemedySearch& search, const ClusterNode& repaired) {
  ClusterChange change{.nodes = {repaired}};
  for (const PodInfo* pod : search.cache().FindNode(repaired.name)->pods) {
    if (!pod->is_plugin) continue;
    ClusterPod& plugin = change.pods[pod->name] = search.cluster().pods.at(pod->name);
    plugin.ready = true;
    for (Container& container : plugin.containers) container.running = true;
  }
  return change;
}

}  // namespace

void OfferRepairs(RemedySearch& search) {
  constexpr int kMaxTries = 200;
  int tries = 0;
  for (const auto& [name, node] : search.cluster().nodes) {
    for (const Repair& repair : RepairsOf(node, *search.cache().FindNode(name), search.pod())) {
      if (++tries > kMaxTries) return;
      const ClusterChange change = ChangeFor(search, repair.node);
      if (!search.Admits(change)) continue;
      search.found.obstacle = repair.obstacle;
      search.Offer(change, repair.fix);
      return;
    }
  }
}

}  // namespace amvgpu::console
