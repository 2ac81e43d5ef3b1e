#include "daemon/cluster/reports.h"

#include "base/collections.h"
#include "model/json.h"
#include "model/names.h"
#include "model/node_lock.h"

namespace amvgpu {
namespace {

// The union over the pod's sliced containers; "" if there are none.
std::string ListCus(const Grant& grant) {
  std::map<std::string, CuSet> by_card;
  for (const ContainerGrant& container : grant.containers) {
    for (const CardGrant& card : container.cards) {
      if (!container.whole && card.cus.any()) by_card[card.id] |= card.cus;
    }
  }
  json::object lists;
  for (const auto& [id, cus] : by_card) lists[id] = FormatCuList(cus);
  return lists.empty() ? "" : ToText(lists);
}

// kubelet gives its reason for a pod that it rejected or evicted; one that ran and failed has none.
bool WasNeverAdmitted(const Pod& pod) {
  return pod.phase == "Failed" &&
         (pod.reason == "UnexpectedAdmissionError" || pod.reason.starts_with("OutOf"));
}

void DropWhatIsThere(Tags& wanted, const Tags& present) {
  std::erase_if(wanted,
                [&](const auto& entry) { return TagValue(present, entry.first) == entry.second; });
}

}  // namespace

std::optional<std::string> RegistrationToWrite(const Inventory& inventory,
                                               const std::string* current) {
  std::vector<Card> cards = CardsOf(inventory);
  if (inventory.empty()) {
    if (current != nullptr) cards = DecodeCards(*current).value_or(cards);
    if (cards.empty()) return std::nullopt;
    for (Card& card : cards) card.healthy = false;
  }
  std::string wanted = EncodeCards(cards);
  return current != nullptr && *current == wanted ? std::nullopt : std::optional(std::move(wanted));
}

PodReport ReportFor(const Pod& pod, const Grant* grant, const std::string& layers,
                    std::int64_t unix_time) {
  const std::string& phase = TagValue(pod.annotations, names::kBindPhase);
  PodReport report;
  if (grant != nullptr && !WasNeverAdmitted(pod)) {
    if (!grant->placed_here.empty() &&
        TagValue(pod.annotations, names::kAllocated) != grant->placed_here) {
      report.annotations = BookingAnnotations(grant->placed_here, pod.node, unix_time);
    }
    report.annotations[names::kBindPhase] = names::kSuccess;
    report.annotations[names::kToAllocate] = EncodeBooking(Booking(pod.containers.size()));
    report.annotations[names::kAllocatedCus] = ListCus(*grant);
    report.annotations[names::kEnforcedBy] = layers;
    constexpr size_t kLongestLabel = 63;
    if (pod.node.size() <= kLongestLabel) report.labels[names::kAssignedNode] = pod.node;
  } else if (!phase.empty() &&
             (WasNeverAdmitted(pod) || (pod.phase == "Failed" && phase == names::kAllocating))) {
    report.annotations[names::kBindPhase] = names::kFailed;
  }
  DropWhatIsThere(report.annotations, pod.annotations);
  DropWhatIsThere(report.labels, pod.labels);
  return report;
}

bool ShouldReleaseLock(const Node& node, const std::vector<Pod>& pods, const Grants& grants) {
  const StatusOr<NodeLock> lock = ParseNodeLock(TagValue(node.annotations, names::kNodeLock));
  const Pod* const holder = lock.ok() ? FindBy(pods, &Pod::name, lock->holder) : nullptr;
  if (holder == nullptr) return false;
  return grants.contains(holder->uid) || holder->finished() || holder->deleting;
}

}  // namespace amvgpu
