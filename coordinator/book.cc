#include "coordinator/book.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {

Status Book::UpdateNode(const Node& node) {
  const StatusOr<NodeCards> read = ReadNodeCards(node);
  NodeCards offered = read.value_or(NodeCards());
  NodeCards& known = nodes_[node.name];
  has_new_room_ =
      has_new_room_ || known.cards != offered.cards || known.cordoned != offered.cordoned;
  known.cards = std::move(offered.cards);
  known.cordoned = std::move(offered.cordoned);
  node_uids_[node.name] = node.uid;
  return read.status();
}

void Book::RemoveNode(const std::string& uid) {
  const auto node = std::find_if(node_uids_.begin(), node_uids_.end(),
                                 [&](const auto& entry) { return entry.second == uid; });
  if (node == node_uids_.end()) return;
  NodeCards& known = nodes_[node->first];
  known.cards.clear();
  if (known.loads.empty()) nodes_.erase(node->first);
  node_uids_.erase(node);
}

void Book::UpdatePod(const Pod& pod) {
  if (pod.finished()) return RemovePod(pod.uid);
  if (pod.node.empty()) return;
  applicants_.erase(pod.uid);
  Loads loads = LoadsOf(pod);
  if (loads.empty()) return Release(pod.uid);
  Hold(pod.uid, {.name = pod.name, .node = pod.node, .loads = std::move(loads)});
}

void Book::RemovePod(const std::string& uid) {
  applicants_.erase(uid);
  Release(uid);
}

void Book::Hold(const std::string& uid, Holder holder) {
  const Holder* const before = Find(holders_, uid);
  if (before == nullptr || before->node != holder.node || before->loads != holder.loads) {
    Release(uid);
    AddLoads(nodes_[holder.node].loads, holder.loads);
  }
  holders_[uid] = std::move(holder);
}

void Book::Release(const std::string& uid) {
  const auto holder = holders_.extract(uid);
  if (holder.empty()) return;
  Loads& total = nodes_[holder.mapped().node].loads;
  for (const auto& [id, load] : holder.mapped().loads) {
    if ((total[id] -= load) == Load()) total.erase(id);
  }
  has_new_room_ = true;
}

Placement Book::PlaceOn(const Demand& demand, const std::string& node) const {
  const NodeCards* const cards = Find(nodes_, node);
  return cards == nullptr ? Place(demand, {}) : Place(demand, *cards);
}

Book::Filtered Book::Filter(const Pod& pod, const std::vector<std::string>& nodes, Deadline now) {
  const StatusOr<Demand> demand = ReadDemand(pod);
  const Holder* const holder = Find(holders_, pod.uid);
  Filtered filtered;
  for (const std::string& node : nodes) {
    std::string reason = Message(demand.status());
    if (holder != nullptr) {
      reason = node == holder->node ? "" : "being bound to " + holder->node;
    } else if (demand.ok()) {
      reason = PlaceOn(*demand, node).reason;
    }
    if (reason.empty()) {
      filtered.fitting.push_back(node);
    } else {
      filtered.reasons[node] = std::move(reason);
    }
  }
  if (demand.ok()) {
    applicants_[pod.uid] = {pod.name, *demand, now,
                            filtered.fitting.empty() ? nodes : std::vector<std::string>()};
  }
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
    const NodeCards* const cards = Find(nodes_, node);
    if (cards == nullptr) continue;
    // kube-scheduler shuffles the nodes, so ties go by name: a burst then fills one node.
    if (const float score = sign * Fullness(*cards);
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
  const Placement placement = PlaceOn(applicant->demand, node);
  if (!placement.booking)
    return Unavailable("another pod took the room on {}: {}", node, placement.reason);

  PeakLoad load(/*init_done=*/false);
  for (size_t i = 0; i < placement.booking->size(); ++i)
    load.Add(applicant->demand.containers[i].role, (*placement.booking)[i]);
  std::string allocated = EncodeBooking(*placement.booking);
  Hold(uid, {applicant->name, node, load.Peak(), allocated, now});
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
    const auto fits = [&, &demand = applicant.demand](const std::string& node) {
      return PlaceOn(demand, node).booking.has_value();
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
