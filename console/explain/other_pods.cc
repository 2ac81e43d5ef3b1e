// Remedies that move or end the pods that are in the way.
#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/explain/remedy_search.h"

namespace amvgpu::console {
namespace {

class VictimsWhere final : public VictimPolicy {
 public:
  explicit VictimsWhere(std::function<bool(const PodInfo*)> test) : test_(std::move(test)) {}

  bool Allows(const Simulation& /*simulation*/, const Workload& victim, const NodeInfo& /*node*/,
              const Search& /*search*/) const override {
    return std::ranges::all_of(victim.pods, test_);
  }

 private:
  std::function<bool(const PodInfo*)> test_;
};

// A service's pod is replaced whenever it ends.
bool EndsForGood(const PodInfo* pod) {
  const std::string& kind = pod->owner->owner.kind;
  return !pod->is_replaceable || pod->is_deleted() || (IsGangKind(kind) && kind != "RayCluster");
}

// Nobody is told to delete another team's pods, nor a pod that its Job would make again.
bool OfferWaiting(RemedySearch& search, const std::vector<PodName>& holders) {
  ClusterChange change{.ended = {holders.begin(), holders.end()}};
  bool are_own = true;
  bool are_bare = true;
  for (const PodName& name : holders) {
    const PodView& holder = search.cluster().pods.at(name);
    const Owner* const owner =
        Find(search.cache().catalog().owners,
             ObjectKey{holder.owner.owner.kind, name.ns, holder.owner.owner.name});
    if (owner != nullptr && owner->is_sweep) change.replaced.insert(name);
    are_own &= name.ns == search.pod().name.ns;
    are_bare &= !holder.has_controller;
  }
  if (!search.Runs(change)) return false;
  for (const PodName& name : holders) {
    const PodInfo* const holder = search.cache().FindPod(search.cluster().pods.at(name).uid);
    const Queue* const queue = holder == nullptr ? nullptr : holder->workload->queue;
    if (queue != nullptr && holder->idle_since != 0 && queue->spec.idle_timeout_seconds > 0)
      search.found.remarks.push_back(
          fmt::format("Pod {} is idle. It may be pre-empted once that has lasted {} seconds.",
                      name.Text(), queue->spec.idle_timeout_seconds));
  }
  const bool is_one = holders.size() == 1;
  const char* const rest = are_own  ? (!are_bare ? "."
                                       : is_one  ? ", or delete it."
                                                 : ", or delete them.")
                           : is_one ? ". It belongs to another namespace."
                                    : ". Not all of them are in its namespace.";
  search.found.fixes.push_back({fmt::format(
      "Wait until the {}{}", is_one ? "pod listed above ends" : "pods listed above end", rest)});
  return true;
}

bool OfferScalingDown(RemedySearch& search, const std::vector<PodName>& holders) {
  const std::string& ns = search.pod().name.ns;
  std::set<OwnerName> owners;
  for (const PodName& name : holders) owners.insert(search.cluster().pods.at(name).owner.owner);
  ClusterChange change;
  for (const auto& [name, pod] : search.cluster().pods) {
    if (name.ns == ns && owners.contains(pod.owner.owner)) change.ended.insert(name);
  }
  if (!search.Runs(change)) return false;
  std::vector<std::string> names;
  names.reserve(owners.size());
  for (const OwnerName& owner : owners) names.push_back(ToLower(owner.kind) + "/" + owner.name);
  search.found.fixes.push_back(
      {fmt::format("Stop {}, in the same namespace.", Join(names, " and ")),
       fmt::format("kubectl scale --replicas=0 -n {} {}", ns, Join(names, " "))});
  return true;
}

}  // namespace

// For a pod that waits only because slices are scattered.
void OfferMoves(RemedySearch& search) {
  ClusterChange marking;
  for (const auto& [name, other] : search.cluster().pods) {
    if (other.can_be_moved && !other.node.empty() && !other.owner.options.elasticity.movable)
      (marking.pods[name] = other).owner.options.elasticity.movable = true;
  }
  if (marking.pods.empty()) return;
  ClusterChange change;
  std::vector<std::string> moved;
  std::vector<std::string> commands;
  search.Decide(marking, [&](const Decision& decision) {
    const auto* const admit = std::get_if<Admit>(&decision);
    for (const Victim& victim : admit == nullptr ? std::vector<Victim>() : admit->victims) {
      const PodName& name = victim.workload->pods.front()->name;
      if (!victim.moves_to || !marking.pods.contains(name)) continue;
      change.pods[name] = marking.pods[name];
      moved.push_back(fmt::format("{} to node {}", name.Text(), victim.moves_to->node->name));
      commands.push_back(fmt::format("kubectl annotate --overwrite -n {} pod {} {}=true", name.ns,
                                     name.name, names::kMovable));
    }
  });
  if (moved.empty()) return;
  search.Offer(change,
               {fmt::format("Enough is free, but it is scattered over several cards. Let amvgpu "
                            "restart {}, as far as disruption budgets allow.",
                            Join(moved, ", ")),
                Join(commands, "; ")});
}

void OfferEndOfHolders(RemedySearch& search) {
  Remedies& found = search.found;
  if (found.fits_now) return;
  const auto holders_where = [&](const std::function<bool(const PodInfo*)>& test) {
    const VictimsWhere policy(test);
    std::vector<PodName> holders;
    search.HaveRoom(&policy, &holders);
    return holders;
  };
  found.holders = holders_where([](const PodInfo*) { return true; });
  found.is_hopeless = found.holders.empty();
  if (found.is_hopeless) return;

  const PodView& pod = search.pod();
  const auto is_own_service = [&](const PodInfo* it) {
    const OwnerName& owner = it->owner->owner;
    return it->name.ns == pod.name.ns && owner != pod.owner.owner &&
           (owner.kind == "Deployment" || owner.kind == "StatefulSet");
  };
  const std::vector<PodName> ending = holders_where(EndsForGood);
  if (!ending.empty() && OfferWaiting(search, ending)) {
    found.holders = ending;
  } else if (const auto own = holders_where(is_own_service);
             !own.empty() && OfferScalingDown(search, own)) {
    found.holders = own;
  } else {
    found.remarks.emplace_back(
        ending.empty()
            ? "The pods in its way have controllers that replace them, so it is no use to "
              "wait for their end."
            : "The end of the pods in its way would not let it run: others are ahead of "
              "it, or its quota does not allow it.");
  }
}

}  // namespace amvgpu::console
