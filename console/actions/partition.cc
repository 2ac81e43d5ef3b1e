#include "console/actions/partition.h"

#include "api/names.h"
#include "api/partition_plan.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/actions/cards.h"
#include "console/views/cards.h"
#include "model/pci_address.h"

namespace amvgpu::console {
namespace {

using Phase = Progress::Phase;

StatusOr<std::vector<std::string>> AddressesOf(const NodeView& node, const PartitionOrder& order) {
  std::vector<std::string> addresses;
  for (const std::string& word : order.cards) {
    // Under HAMi and mixed naming, a divided card is in the status alone.
    const std::string address = ParsePciAddress(word).value_or("");
    if (node.status && node.status->FindCard(address) != nullptr) {
      addresses.push_back(address);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<Device> cards, FindCards(node, word));
    addresses.push_back(cards.front().address);
  }
  return addresses;
}

StatusOr<Declaration> Redeclare(const NodeView& node, const PartitionOrder& order) {
  if (order.cards.empty()) return Declaration{order.profile};
  ASSIGN_OR_RETURN(const std::vector<std::string> addresses, AddressesOf(node, order));
  StatusOr<Declaration> declaration =
      ParseDeclaration(ValueOf(node.annotations, names::kPartition));
  // A divided card's UUID is known only to its plugin, so such entries stay as they are.
  const auto by_id = declaration.value_or(Declaration()).by_id;
  if (declaration.ok())
    declaration = ResolveIds(*declaration, node.offer.devices, UnknownIds::kSkip);
  RETURN_IF_ERROR(
      WithContext(declaration.status(),
                  "the node's declaration is damaged, so declare a mode for all its cards"));
  for (const auto& [id, profile] : by_id) {
    if (!FindNamedDevices(node.offer.devices, id).ok()) declaration->by_id[id] = profile;
  }
  for (const std::string& address : addresses) {
    declaration->by_address.erase(address);
    if (!order.profile.empty()) declaration->by_address[address] = order.profile;
  }
  return declaration;
}

// A disruption budget may refuse now and agree later.
std::string EvictUsers(Session& session, const std::string& node, const std::string& address) {
  std::vector<std::pair<PodName, std::string>> pods;
  session.Look([&](const ClusterView& cluster) {
    for (const PodView* pod : PodsOnCards(cluster, node, {address})) {
      if (!pod->deleting) pods.emplace_back(pod->name, pod->uid);
    }
  });
  std::vector<std::string> news;
  for (const auto& [name, uid] : pods) {
    const Status status = session.client().CreateOnce(kube::PodPath(name) + "/eviction",
                                                      kube::EvictionOf(name, uid), kube::Soon());
    news.push_back(status.ok() ? "evicted " + name.Text()
                               : fmt::format("cannot evict {}: {}", name.Text(), Message(status)));
  }
  return Join(news, "; ");
}

Progress ProgressOf(const ClusterView& cluster, const std::string& node,
                    const std::string& address) {
  const NodeView* const seen = Find(cluster.nodes, node);

  const CardStatus* const card =
      seen != nullptr && seen->status ? seen->status->FindCard(address) : nullptr;
  return card == nullptr ? Progress() : card->progress;
}

}  // namespace

StatusOr<PartitionPreview> PreviewPartition(const ClusterView& cluster,
                                            const PartitionOrder& order) {
  const NodeView* const node = Find(cluster.nodes, order.node);
  if (node == nullptr) return NoSuchNode(order.node);
  if (!node->status || node->status->cards.empty())
    return Invalid(
        "no amvgpu plugin has reported a card on {0}; `kubectl amvgpu doctor --node {0}` says why",
        order.node);
  PartitionPreview preview{.sees_holders = SeesAllHolders(cluster, *node)};
  ASSIGN_OR_RETURN(preview.declaration, Redeclare(*node, order));
  ASSIGN_OR_RETURN(const std::vector<std::string> addresses, AddressesOf(*node, order));
  StringMap annotations = node->annotations;
  annotations[names::kPartition] = preview.declaration.Text();
  ASSIGN_OR_RETURN(Declarations declarations, ReadDeclarations(annotations));
  for (Declaration& declaration : declarations) {
    ASSIGN_OR_RETURN(declaration, ResolveIds(declaration, node->offer.devices, UnknownIds::kSkip));
  }

  std::vector<PhysicalCard> boards;
  for (const CardStatus& card : node->status->cards) boards.push_back(card.board);
  const std::vector<Progress> plan = PlanPartitions(boards, declarations);
  for (size_t i = 0; i < boards.size(); ++i) {
    if (!addresses.empty() && !Contains(addresses, boards[i].address)) continue;
    if (!boards[i].excluded &&
        FindBy(node->offer.devices, &Device::address, boards[i].address) == nullptr)
      preview.sees_holders = false;
    PartitionPreview::Step& step =
        preview.steps.emplace_back(PartitionPreview::Step{boards[i], plan[i]});
    for (const PodView* pod : PodsOnCards(cluster, order.node, {boards[i].address}))
      step.pods.push_back(pod->name);
  }
  return preview;
}

Status DeclarePartition(Session& session, const PartitionOrder& order) {
  return session.client().Amend(
      kube::NodePath(order.node), [&](const json::value& object) -> StatusOr<json::object> {
        ASSIGN_OR_RETURN(const Declaration declaration, Redeclare(ReadNodeView(object), order));
        const json::value text =
            declaration == Declaration() ? json::value() : json::value(declaration.Text());
        return json::object{
            {"metadata", json::object{{"annotations", json::object{{names::kPartition, text}}}}}};
      });
}

StatusOr<std::vector<Phase>> FollowPartition(Session& session, const PartitionOrder& order,
                                             const PartitionPreview& preview,
                                             const PartitionWait& wait) {
  std::map<std::string, std::string> told;
  const auto tell = [&](const std::string& topic, const std::string& address,
                        const std::string& news) {
    if (!news.empty() && std::exchange(told[topic + address], news) != news)
      wait.tell(fmt::format("{}: {}", address, news));
  };
  for (Deadline next_eviction; Clock::now() < wait.deadline;
       std::this_thread::sleep_for(Duration(100))) {
    const bool evicts = wait.evicts && Clock::now() >= next_eviction;
    std::vector<Phase> at_rest;
    for (const PartitionPreview::Step& step : preview.steps) {
      const std::string& address = step.board.address;
      const Progress now = session.Look(
          [&](const ClusterView& cluster) { return ProgressOf(cluster, order.node, address); });
      if (step.progress.phase == Phase::kNone) at_rest.push_back(Phase::kNone);
      if (step.progress.phase == Phase::kNone || now.wanted != step.progress.wanted) continue;
      tell("phase", address,
           fmt::format("{}{}{}", NameOf(now.phase), now.message.empty() ? "" : ": ", now.message));
      if (now.phase < Phase::kDraining || now.phase > Phase::kBusy) at_rest.push_back(now.phase);
      // Only once the card is withheld, or a replacement could land on it.
      if (evicts && now.phase == Phase::kDraining) {
        tell("eviction", address, EvictUsers(session, order.node, address));
        next_eviction = After(std::chrono::seconds(2));
      }
    }
    if (at_rest.size() == preview.steps.size()) return at_rest;
  }
  return Unavailable(
      "the change is not done yet, and goes on; `kubectl amvgpu gpus {}` shows how far it is",
      order.node);
}

}  // namespace amvgpu::console
