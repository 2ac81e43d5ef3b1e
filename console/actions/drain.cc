#include "console/actions/drain.h"

#include <thread>

#include "base/collections.h"
#include "base/text.h"
#include "console/actions/cards.h"
#include "console/views/cards.h"
#include "scheduler/cache/faults.h"

namespace amvgpu::console {
namespace {

class CardDrain {
 public:
  CardDrain(Session& session, const DrainOrder& order, NodeView node, std::vector<std::string> ids)
      : session_(session), order_(order), node_(std::move(node)), ids_(std::move(ids)) {}

  // The pods that are on the cards now.
  StatusOr<std::vector<PodView>> Look() {
    const auto sees_all = [&](const ClusterView& cluster) {
      return SeesAllHolders(cluster, node_);
    };
    if (node_.status && node_.status->mode != "coordinator") session_.MeasureUse({node_.name});
    if (!session_.Look(sees_all))
      return Invalid(
          "cannot tell which pods hold these cards. That needs the right to list all pods, and "
          "outside coordinator mode also the plugin's metrics");
    return session_.Look([&](const ClusterView& cluster) {
      std::vector<PodView> pods;
      for (const PodView* pod : PodsOnCards(cluster, node_.name, ids_)) pods.push_back(*pod);
      return pods;
    });
  }

  Status Rehearse(const std::vector<PodView>& pods) {
    std::vector<PodView> staying;
    for (const PodView& pod : pods) {
      const Status status = MayEvict(pod) ? Evict(pod, "?dryRun=All") : OkStatus();
      if (MayEvict(pod) && status.ok()) {
        order_.tell("would evict " + pod.name.Text());
      } else {
        refusals_[pod.uid] = Message(status);
        staying.push_back(pod);
      }
    }
    return Remaining(staying, "would remain");
  }

  // Each round looks afresh, because a scheduler may bind a pod before it has seen the cordon.
  Status Run() {
    constexpr Duration kLookEvery{500};
    constexpr auto kAskAgainAfter = std::chrono::seconds(2);
    Deadline next_try;
    while (true) {
      std::this_thread::sleep_for(kLookEvery);
      ASSIGN_OR_RETURN(const std::vector<PodView> pods, Look());
      if (Clock::now() >= next_try) {
        for (const PodView& pod : pods) RETURN_IF_ERROR(TryToEvict(pod));
        next_try = After(kAskAgainAfter);
      }
      const auto may_go = [&](const PodView& it) { return it.deleting || MayEvict(it); };
      if (FindIf(pods, may_go) == nullptr || Clock::now() >= order_.deadline)
        return Remaining(pods, "remain, and the cards stay cordoned");
    }
  }

 private:
  bool MayEvict(const PodView& pod) const { return order_.force || IsReplaceable(pod); }

  Status Evict(const PodView& pod, const char* query) {
    const Status status =
        session_.client().CreateOnce(kube::PodPath(pod.name) + "/eviction" + query,
                                     kube::EvictionOf(pod.name, pod.uid), kube::Soon());
    return status.code() == StatusCode::kNotFound ? OkStatus() : status;
  }

  // A disruption budget may refuse now and agree later, but missing rights stay missing.
  Status TryToEvict(const PodView& pod) {
    if (pod.deleting || !MayEvict(pod)) return OkStatus();
    const Status status = Evict(pod, "");
    if (status.code() == StatusCode::kPermissionDenied)
      return WithContext(status, "cannot evict " + pod.name.Text());
    const std::string before = std::exchange(refusals_[pod.uid], Message(status));
    if (status.ok()) {
      order_.tell("evicted " + pod.name.Text());
    } else if (before != Message(status)) {
      order_.tell(fmt::format("cannot evict {} yet: {}", pod.name.Text(), Message(status)));
    }
    return OkStatus();
  }

  std::string WhyItRemains(const PodView& pod) const {
    if (!pod.deleting && !MayEvict(pod)) return "no controller would replace it; --force evicts it";
    const std::string& refusal = ValueOf(refusals_, pod.uid);
    return pod.deleting || refusal.empty() ? "it has not stopped yet" : refusal;
  }

  Status Remaining(const std::vector<PodView>& pods, const char* outcome) const {
    std::vector<std::string> items;
    items.reserve(pods.size());
    for (const PodView& pod : pods)
      items.push_back(fmt::format("{} ({})", pod.name.Text(), WhyItRemains(pod)));
    return items.empty() ? OkStatus()
                         : Unavailable("these pods {}: {}", outcome, Join(items, "; "));
  }

  Session& session_;
  const DrainOrder& order_;
  const NodeView node_;
  const std::vector<std::string> ids_;
  StringMap refusals_;  // the last, by UID
};

}  // namespace

Status Drain(Session& session, const DrainOrder& order) {
  ASSIGN_OR_RETURN(NodeView node, GetNode(session.client(), order.node));
  std::vector<std::string> ids;
  for (const std::string& word : order.cards) {
    ASSIGN_OR_RETURN(const std::vector<Device> cards, FindCards(node, word));
    for (const Device& card : cards) ids.push_back(card.id);
  }
  CardDrain drain(session, order, std::move(node), std::move(ids));
  // First, so that nothing is cordoned for a user who cannot see the pods.
  ASSIGN_OR_RETURN(const std::vector<PodView> pods, drain.Look());
  if (order.dry_run) return drain.Rehearse(pods);
  RETURN_IF_ERROR(SetCordon(session.client(), order.node, order.cards, true).status());
  order.tell(fmt::format("{} of node/{} cordoned", Join(order.cards, ", "), order.node));
  return drain.Run();
}

}  // namespace amvgpu::console
