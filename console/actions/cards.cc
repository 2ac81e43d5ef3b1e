#include "console/actions/cards.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/card_name.h"

namespace amvgpu::console {
namespace {

json::object Annotating(const char* key, const std::vector<std::string>& entries) {
  return {{"metadata",
           json::object{{"annotations",
                         json::object{{key, entries.empty() ? json::value()
                                                            : json::value(Join(entries, ","))}}}}}};
}

// An address outlasts a change of mode. HAMi knows only ids.
void AddToCordon(const NodeView& node, const std::vector<Device>& cards,
                 std::vector<std::string>& entries) {
  const bool by_address =
      std::ssize(cards) == cards.front().parts && node.status && node.status->mode != "hami";
  for (const Device& card : cards) {
    if (!IsListed(card, entries)) entries.push_back(by_address ? card.address : card.id);
  }
}

// An address may stand for partitions that stay cordoned.
void RemoveFromCordon(const NodeView& node, const std::vector<Device>& cards,
                      std::vector<std::string>& entries) {
  const std::vector<std::string> before = entries;
  for (const Device& card : cards)
    std::erase_if(entries, [&](const std::string& entry) { return IsListed(card, {entry}); });
  for (const Device& card : node.offer.devices) {
    if (IsListed(card, before) && !IsListed(card, entries) && !Contains(cards, card))
      entries.push_back(card.id);
  }
}

}  // namespace

StatusOr<NodeView> GetNode(kube::Client& client, const std::string& name) {
  const StatusOr<json::value> object = client.Get(kube::NodePath(name), kube::Soon());
  if (name.empty() || object.status().code() == StatusCode::kNotFound) return NoSuchNode(name);
  RETURN_IF_ERROR(object.status());
  return ReadNodeView(*object);
}

StatusOr<std::vector<Device>> FindCards(const NodeView& node, const std::string& word) {
  const size_t slash = word.rfind('/');
  const auto refuse = [&](const Status& why) {
    return Error(why.code(), "node {0} {1}; `kubectl amvgpu gpus {0}` shows its cards", node.name,
                 Message(why));
  };
  StatusOr<std::vector<Device>> cards = FindNamedDevices(node.offer.devices, word.substr(0, slash));
  if (!cards.ok()) return refuse(cards.status());
  if (slash == std::string::npos) return cards;
  const size_t position = ParseNumber<size_t>(word.substr(slash + 1)).value_or(cards->size());
  if (position < cards->size()) return std::vector{(*cards)[position]};
  return refuse(Error(StatusCode::kNotFound, "has no card {}", Quote(word)));
}

StatusOr<std::string> SetCordon(kube::Client& client, const std::string& node_name,
                                const std::vector<std::string>& cards, bool on) {
  RETURN_IF_ERROR(GetNode(client, node_name).status());
  RETURN_IF_ERROR(client.Amend(
      kube::NodePath(node_name), [&](const json::value& object) -> StatusOr<json::object> {
        const NodeView node = ReadNodeView(object);
        std::vector<std::string> entries =
            SplitList(ValueOf(node.annotations, names::kCordonedCards));
        for (const std::string& word : cards) {
          const StatusOr<std::vector<Device>> found = FindCards(node, word);
          if (!found.ok() && !on && std::erase(entries, word) > 0)
            continue;  // of a card that has gone
          if (!found.ok()) return found.status();
          (on ? AddToCordon : RemoveFromCordon)(node, *found, entries);
        }
        return Annotating(names::kCordonedCards, entries);
      }));
  return fmt::format("{} of node/{} {}", Join(cards, ", "), node_name,
                     on ? "cordoned; running pods stay" : "uncordoned");
}

StatusOr<std::string> ClearFaults(kube::Client& client, const std::string& node_name,
                                  const std::vector<std::string>& cards) {
  ASSIGN_OR_RETURN(NodeView node, GetNode(client, node_name));
  std::vector<std::string> addresses;
  for (const std::string& word : cards) {
    ASSIGN_OR_RETURN(const std::vector<Device> found, FindCards(node, word));
    addresses.push_back(found.front().address);
  }
  RETURN_IF_ERROR(client.Amend(
      kube::NodePath(node_name), [&](const json::value& object) -> StatusOr<json::object> {
        std::vector<std::string> entries =
            SplitList(ValueOf(ReadNode(object).annotations, names::kClearFault));
        entries.insert(entries.end(), addresses.begin(), addresses.end());
        return Annotating(names::kClearFault, entries);
      }));

  const auto is_still_faulty = [&](const CardStatus& it) {
    return Contains(addresses, it.board.address) && !it.health.fault.empty();
  };
  for (const Deadline deadline = After(std::chrono::seconds(15));;
       std::this_thread::sleep_for(Duration(250))) {
    ASSIGN_OR_RETURN(node, GetNode(client, node_name));
    const bool was_heard = node.status && !node.annotations.contains(names::kClearFault);
    const CardStatus* const faulty =
        was_heard ? FindIf(node.status->cards, is_still_faulty) : nullptr;
    if (was_heard && faulty == nullptr)
      return fmt::format("{} of node/{} healthy", Join(addresses, ", "), node_name);
    if (Clock::now() < deadline) continue;
    return was_heard
               ? Unavailable("{} is still unhealthy: {}", faulty->board.address,
                             faulty->health.fault)
               : Unavailable("the plugin on {} has not answered; it clears the fault once it runs",
                             node_name);
  }
}

}  // namespace amvgpu::console
