#include "coordinator/book.h"

#include <algorithm>

#include "base/collections.h"
#include "model/names.h"

namespace amvgpu {

Status Book::UpdateNode(const Node& node) {
  const StatusOr<NodeCards> read = ReadNodeCards(node);
  NodeCards offered = read.value_or(NodeCards());
  NodeEntry& known = nodes_[node.name];
  has_new_room_ = has_new_room_ || known.cards.cards != offered.cards ||
                  known.cards.cordoned != offered.cordoned || known.slots < SlotsOf(node);
  offered.loads = std::move(known.cards.loads);
  known = {node.uid, std::move(offered), SlotsOf(node), known.slots_taken};
  return read.status();
}

void Book::RemoveNode(const std::string& uid) {
  const auto node = std::find_if(nodes_.begin(), nodes_.end(),
                                 [&](const auto& entry) { return entry.second.uid == uid; });
  if (node == nodes_.end()) return;
  node->second.cards.cards.clear();
  if (node->second.slots_taken == 0) nodes_.erase(node);
}

void Book::UpdatePod(const Pod& pod) {
  if (pod.finished()) return RemovePod(pod.uid);
  if (pod.node.empty() || !WantsCards(pod)) return;
  applicants_.erase(pod.uid);
  // The node has granted the first booking, whatever anyone writes into the annotation later.
  const Holder* const known = Find(holders_, pod.uid);
  const bool is_fixed = known != nullptr && !known->reserved_at && !known->allocated.empty();
  std::string allocated =
      is_fixed ? known->allocated : TagValue(pod.annotations, names::kAllocated);
  Loads loads = LoadsOf(pod, allocated);
  Hold(pod.uid, {pod.name, pod.node, std::move(loads), SlotsOf(pod), std::move(allocated)});
}

void Book::RemovePod(const std::string& uid) {
  applicants_.erase(uid);
  Release(uid);
}

void Book::Hold(const std::string& uid, Holder holder) {
  const Holder* const before = Find(holders_, uid);
  if (before == nullptr || before->node != holder.node || before->loads != holder.loads) {
    Release(uid);
    NodeEntry& node = nodes_[holder.node];
    AddLoads(node.cards.loads, holder.loads);
    node.slots_taken += holder.slots;
  }
  holders_[uid] = std::move(holder);
}

void Book::Release(const std::string& uid) {
  const auto holder = holders_.extract(uid);
  if (holder.empty()) return;
  NodeEntry& node = nodes_[holder.mapped().node];
  node.slots_taken -= holder.mapped().slots;
  for (const auto& [id, load] : holder.mapped().loads) {
    node.cards.loads[id] -= load;
    if (node.cards.loads[id] == Load()) node.cards.loads.erase(id);
  }
  has_new_room_ = true;
}

Placement Book::PlaceOn(const Applicant& applicant, const std::string& node) const {
  const NodeEntry* const entry = Find(nodes_, node);
  if (entry == nullptr) return Place(applicant.demand, {});
  Placement placement = Place(applicant.demand, entry->cards);
  if (placement.booking && entry->slots_taken + applicant.slots > entry->slots)
    return {.reason = "Insufficient amd.com/gpu"};
  return placement;
}

Book::Filtered Book::Filter(const Pod& pod, const std::vector<std::string>& nodes, Deadline now) {
  const StatusOr<Demand> demand = ReadDemand(pod);
  const Holder* const holder = Find(holders_, pod.uid);
  Applicant applicant{pod.name, demand.value_or(Demand()), SlotsOf(pod), now};
  Filtered filtered;
  for (const std::string& node : nodes) {
    std::string reason = Message(demand.status());
    if (holder != nullptr) {
      reason = node == holder->node ? "" : "being bound to " + holder->node;
    } else if (demand.ok()) {
      reason = PlaceOn(applicant, node).reason;
    }
    if (reason.empty()) {
      filtered.fitting.push_back(node);
    } else {
      filtered.reasons[node] = std::move(reason);
    }
  }
  if (filtered.fitting.empty()) applicant.rejected_by = nodes;
  if (demand.ok()) applicants_[pod.uid] = std::move(applicant);
  return filtered;
}

std::optional<std::string> Book::Favourite(const Pod& pod,
                                           const std::vector<std::string>& nodes) const {
  const Applicant* const applicant = Find(applicants_, pod.uid);
  const float sign =
      applicant != nullptr && applicant->demand.preferences.spread_over_nodes ? -1 : 1;
  std::optional<std::string> favourite;
  float best = 0;
  for (const std::string& node : nodes) {
    const NodeEntry* const entry = Find(nodes_, node);
    if (entry == nullptr) continue;
    // kube-scheduler shuffles the nodes, so ties go by name: a burst then fills one node.
    if (const float score = sign * Fullness(entry->cards);
        !favourite || score > best || (score == best && node < *favourite)) {
      favourite = node;
      best = score;
    }
  }
  return favourite;
}

StatusOr<std::string> Book::Reserve(const std::string& uid, const std::string& node, Deadline now) {
  if (Holder* const holder = Find(holders_, uid)) {
    if (!holder->reserved_at || holder->node != node) {
      return Error(StatusCode::kAlreadyExists, "the pod is booked on {} already", holder->node);
    }
    holder->reserved_at = now;
    return holder->allocated;
  }
  const Applicant* const applicant = Find(applicants_, uid);
  if (applicant == nullptr)
    return Unavailable("the pod has not passed the filter since the coordinator started");
  const Placement placement = PlaceOn(*applicant, node);
  if (!placement.booking)
    return Unavailable("another pod took the room on {}: {}", node, placement.reason);

  PeakLoad load(/*init_done=*/false);
  for (size_t i = 0; i < placement.booking->size(); ++i)
    load.Add(applicant->demand.containers[i].role, (*placement.booking)[i]);
  std::string allocated = EncodeBooking(*placement.booking);
  Hold(uid, {applicant->name, node, load.Peak(), applicant->slots, allocated, now});
  return allocated;
}

void Book::CancelReservation(const std::string& uid, Deadline cutoff) {
  const Holder* const holder = Find(holders_, uid);
  if (holder != nullptr && holder->reserved_at && *holder->reserved_at < cutoff) Release(uid);
}

std::vector<Book::PodId> Book::ReservationsBefore(Deadline cutoff) const {
  std::vector<PodId> pods;
  for (const auto& [uid, holder] : holders_) {
    if (holder.reserved_at && *holder.reserved_at < cutoff) pods.push_back({uid, holder.name});
  }
  return pods;
}

std::vector<Book::PodId> Book::TakePodsThatNowFit() {
  std::vector<PodId> pods;
  if (!std::exchange(has_new_room_, false)) return pods;
  for (auto& [uid, applicant] : applicants_) {
    const auto fits = [&, &waiting = applicant](const std::string& node) {
      return PlaceOn(waiting, node).booking.has_value();
    };
    if (std::none_of(applicant.rejected_by.begin(), applicant.rejected_by.end(), fits)) continue;
    applicant.rejected_by.clear();
    pods.push_back({uid, applicant.name});
  }
  return pods;
}

void Book::ForgetPodsFilteredBefore(Deadline cutoff) {
  std::erase_if(applicants_, [&](const auto& entry) { return entry.second.filtered_at < cutoff; });
}

}  // namespace amvgpu
