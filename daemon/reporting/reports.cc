#include "daemon/reporting/reports.h"

#include "api/booking.h"
#include "api/names.h"
#include "api/node_lock.h"
#include "api/reasons.h"
#include "api/registration.h"
#include "base/collections.h"
#include "base/json.h"
#include "base/text.h"

namespace amvgpu {
namespace {

// The union over the pod's sliced containers; "" if there are none.
std::string ListCus(const Grant& grant) {
  std::map<std::string, CuSet> by_card;
  for (const ContainerGrant& container : grant.containers) {
    for (const DeviceGrant& card : container.cards) {
      if (!container.whole && card.cus.any()) by_card[card.id] |= card.cus;
    }
  }
  json::object lists;
  for (const auto& [id, cus] : by_card) lists[id] = FormatCuList(cus);
  return lists.empty() ? "" : ToText(lists);
}

bool IsGpuLabel(const std::string& key) {
  return key.starts_with("amd.com/gpu.") || key.starts_with("beta.amd.com/gpu.");
}

void DropWhatIsThere(StringMap& wanted, const StringMap& present) {
  std::erase_if(wanted,
                [&](const auto& entry) { return ValueOf(present, entry.first) == entry.second; });
}

}  // namespace

std::optional<std::string> RegistrationToWrite(const Inventory& inventory,
                                               const std::string* current) {
  std::vector<Device> cards = RegisteredDevices(inventory);
  if (inventory.empty()) {
    if (current != nullptr) cards = DecodeDevices(*current).value_or(cards);
    if (cards.empty()) return std::nullopt;
    for (Device& card : cards) card.healthy = false;
  }
  std::string wanted = EncodeDevices(cards);
  return current != nullptr && *current == wanted ? std::nullopt : std::optional(std::move(wanted));
}

std::vector<CardStatus> DescribeCards(const Inventory& inventory,
                                      const std::map<std::string, CardHealth>& health,
                                      const std::vector<PhysicalCard>& boards,
                                      const std::map<std::string, Progress>& progress) {
  std::map<std::string, CardStatus> by_address;
  for (const OfferedDevice& device : inventory)
    by_address[device.gpu.address] = {.board = {device.gpu.address},
                                      .missing_partitions = device.gpu.missing_partitions};
  for (const PhysicalCard& board : boards) by_address[board.address].board = board;
  std::vector<CardStatus> cards;
  for (auto& [address, card] : by_address) {
    if (const CardHealth* const own = Find(health, address)) card.health = *own;
    if (const Progress* const own = Find(progress, address)) card.progress = *own;
    const OfferedDevice* const device = FindByAddress(inventory, address);
    if (device != nullptr && card.health.fault.empty()) card.health.fault = device->fault;
    cards.push_back(std::move(card));
  }
  return cards;
}

std::optional<json::value> NodePatch(const ClusterNode& node, const NodeReport& report) {
  json::object labels;
  std::vector<std::string> keys;
  for (const auto& [key, value] : report.labels) {
    keys.push_back(key);
    if (ValueOf(node.labels, key) != value) labels[key] = value;
  }
  for (const std::string& key : SplitList(ValueOf(node.annotations, names::kOwnLabels))) {
    if (IsGpuLabel(key) && !report.labels.contains(key) && node.labels.contains(key))
      labels[key] = nullptr;
  }

  json::object annotations;
  const auto set = [&](const char* key, const std::string& value) {
    if (ValueOf(node.annotations, key) != value)
      annotations[key] = value.empty() ? json::value() : json::value(value);
  };
  if (const auto cards =
          RegistrationToWrite(report.inventory, Find(node.annotations, names::kRegistration)))
    set(names::kRegistration, *cards);
  set(names::kNodeStatus, EncodeNodeStatus(report.status));
  set(names::kOwnLabels, Join(keys, ","));
  if (annotations.empty() && labels.empty()) return std::nullopt;
  return json::object{{"metadata", {{"annotations", annotations}, {"labels", labels}}}};
}

PodReport ReportFor(const Pod& pod, const Grant* grant, const std::string& layers,
                    std::int64_t unix_time) {
  const std::string& phase = ValueOf(pod.annotations, names::kBindPhase);
  PodReport report;
  if (grant != nullptr && !WasRejectedByKubelet(pod)) {
    if (!grant->placed_here.empty() &&
        ValueOf(pod.annotations, names::kAllocated) != grant->placed_here) {
      report.annotations = BookingAnnotations(grant->placed_here, pod.node, unix_time);
    }
    report.annotations[names::kBindPhase] = names::kSuccess;
    report.annotations[names::kToAllocate] = EncodeBooking(Allocations(pod.containers.size()));
    report.annotations[names::kAllocatedCus] = ListCus(*grant);
    report.annotations[names::kEnforcedBy] = layers;
    constexpr size_t kLongestLabel = 63;
    if (pod.node.size() <= kLongestLabel) report.labels[names::kAssignedNode] = pod.node;
  } else if (!phase.empty() && (WasRejectedByKubelet(pod) ||
                                (pod.phase == "Failed" && phase == names::kAllocating))) {
    report.annotations[names::kBindPhase] = names::kFailed;
  }
  DropWhatIsThere(report.annotations, pod.annotations);
  DropWhatIsThere(report.labels, pod.labels);
  return report;
}

bool ShouldReleaseLock(const Node& node, const std::vector<Pod>& pods, const Grants& grants) {
  const StatusOr<NodeLock> lock = ParseNodeLock(ValueOf(node.annotations, names::kNodeLock));
  const Pod* const holder = lock.ok() ? FindBy(pods, &Pod::name, lock->holder) : nullptr;
  if (holder == nullptr) return false;
  return grants.contains(holder->uid) || holder->has_start_time || holder->finished() ||
         holder->deleting;
}

}  // namespace amvgpu
