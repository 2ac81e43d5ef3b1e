#include "scheduler/decide/placeholders.h"

#include <algorithm>

#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/cache/cost.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/decide/flavors.h"
#include "scheduler/fit/fit.h"
#include "scheduler/queue/pending_queue.h"

namespace amvgpu {
namespace {

struct ImaginedNode {
  std::shared_ptr<const NodeInfo> shape;  // only its offer and its resources count
  Placeholder placeholder;
  NodeUsage usage;
};

bool LacksOnlyRoom(const PodInfo& pod) {
  const std::shared_ptr<const Explanation>& why = pod.scheduling->explanation;
  return why != nullptr && pod.scheduling->pin == nullptr &&
         Contains(std::array{reasons::kWaitingForCard, reasons::kNoCardFits,
                             reasons::kWaitingForQuota, reasons::kRoomIsReserved},
                  why->condition.reason);
}

// The pod's own preferences, less those that name devices or models, which an imagined card lacks.
GpuRequests OnImaginedCards(GpuRequests gpus) {
  gpus.preferences = {.card_order = {Preferences::Order::kBinpack}};
  gpus.constraints.clear();
  for (GpuRequests::Part& part : gpus.containers) part.request.selectors.clear();
  return gpus;
}

std::shared_ptr<const NodeInfo> ImagineCards(const Settings& settings, std::int64_t cards) {
  auto node = std::make_shared<NodeInfo>();
  node->resources = ResourceListOfNode({});
  for (int i = 0; i < cards; ++i)
    node->offer.devices.push_back({.id = std::to_string(i),
                                   .index = i,
                                   .slots = 10,
                                   .memory = settings.imagined_card_memory,
                                   .cus = Cus{100},
                                   .type = "AMD",
                                   .healthy = true});
  return node;
}

// The node as a new one of its kind would be.
std::shared_ptr<const NodeInfo> ImagineLike(const NodeInfo& model) {
  auto node = std::make_shared<NodeInfo>();
  node->offer.devices = model.offer.devices;
  for (Device& device : node->offer.devices) device.healthy = true;
  node->resources = model.resources;
  // Its DaemonSets' pods will be there too.
  for (const PodInfo* pod : model.pods) {
    if (pod->belongs_to_node) node->resources.Add(pod->requirements->resources, -1);
  }
  return node;
}

class NodeImaginer {
 public:
  explicit NodeImaginer(const Cache& cache)
      : cache_(cache), quota_(QuotaUsage::Over(cache.quota_usage())) {}

  // A gang gets nodes for all of its pods, or none.
  void Add(const std::vector<const PodInfo*>& pods) {
    NodeImaginer before = pods.size() > 1 ? *this : NodeImaginer(cache_);
    for (const PodInfo* pod : pods) {
      if (AddPod(*pod)) continue;
      if (pods.size() == 1) return;
      nodes_ = std::move(before.nodes_);
      quota_ = std::move(before.quota_);
      use_ = std::move(before.use_);
      return;
    }
  }

  std::vector<Placeholder> Placeholders() const {
    std::vector<Placeholder> placeholders;
    placeholders.reserve(nodes_.size());
    for (const ImaginedNode& node : nodes_) {
      Placeholder& placeholder = placeholders.emplace_back(node.placeholder);
      placeholder.resources = node.usage.resources;
      placeholder.cards = static_cast<int>(std::ranges::count_if(
          node.usage.devices, [](const DeviceUsage& it) { return it.slots > 0; }));
    }
    return placeholders;
  }

 private:
  // With no shape if no new node would help.
  ImaginedNode NewNodeFor(const PodInfo& pod, const PodRequirements& requirements) {
    const auto [known, is_new] = new_nodes_.try_emplace({pod.requirements.get(), pod.name.ns});
    ImaginedNode& node = known->second;
    if (!is_new || !requirements.gpus.preferences.use_ids.empty()) return node;
    const auto start = [&](const std::shared_ptr<const NodeInfo>& shape, bool needs_own_node) {
      node = {shape,
              {.rules = requirements.rules, .needs_own_node = needs_own_node},
              {DeviceUsages(shape->offer.devices.size())}};
      if (!PlaceOn(node, requirements)) node = {};
      return node.shape != nullptr;
    };
    bool has_model = false;
    for (const auto& model : cache_.nodes()) {
      const auto is_wanted = [&](const Device& it) {
        return TypeIsWanted(it, requirements.gpus.preferences);
      };
      if (!requirements.rules.Selects(model->labels, model->name) ||
          std::ranges::none_of(model->offer.devices, is_wanted))
        continue;
      has_model = true;
      if (start(ImagineLike(*model), true)) return node;
    }
    if (!has_model) start(ImagineCards(cache_.settings(), requirements.slots), false);
    return node;
  }

  static std::optional<Allocations> PlaceOn(const ImaginedNode& node,
                                            const PodRequirements& requirements) {
    Placement placement = Place(
        node.placeholder.needs_own_node ? requirements.gpus : OnImaginedCards(requirements.gpus),
        node.shape->offer, node.usage.devices, {}, /*packs=*/true);
    if (!placement.fits() || !ShortagesOn(*node.shape, node.usage, requirements.resources).empty())
      return std::nullopt;
    return std::move(placement.allocations);
  }

  // New nodes add to what Projects can borrow, so only their limits count. A ClusterQueue's quota
  // does not grow.
  bool TakeQuota(const PodInfo& pod, const Device& kind, const ResourceQuotaUse& use) {
    const Cache::Namespace& ns = cache_.NamespaceOf(pod.name.ns);
    ScopedUse& in_namespace = use_.try_emplace(pod.name.ns, ns.use).first->second;
    const ResourceQuotaLimit left =
        QuotaLeft(ns.quotas, in_namespace, pod.requirements->quota_scope);
    if ((left.memory && use.memory > *left.memory) || (left.cores && use.cores > *left.cores))
      return false;
    std::vector<Charge> charges;
    if (const Queue* const queue = pod.workload->queue) {
      const Cost cost = Cost::Estimate(*pod.requirements, {kind});
      const bool is_preemptible = pod.workload->assignment().is_preemptible;
      const auto is_allowed = [&](const Account* it) {
        const std::int64_t amount = cost.In(*it);
        if (queue->source == Queue::Source::kKueue) return amount <= quota_.Available(*it);
        return amount <= quota_.BelowLimits(*it) &&
               (is_preemptible || it->quota.is_unset || !quota_.Borrows(*it, amount));
      };
      for (const Queue::Group& group : queue->groups) {
        const Queue::Option* const option = FindIf(group, [&](const Queue::Option& it) {
          return std::ranges::all_of(it.accounts, is_allowed);
        });
        if (option == nullptr) return false;
        for (const Account* account : option->accounts)
          charges.push_back({account, cost.In(*account)});
      }
    }
    for (const Charge& charge : charges) quota_.Add(charge, /*stays=*/true, +1);
    in_namespace[pod.requirements->quota_scope] += use;
    return true;
  }

  bool AddPod(const PodInfo& pod) {
    if (!pod.requirements->wants_devices()) return true;
    const PodRequirements requirements =
        pod.workload->queue == nullptr ? *pod.requirements : Confine(cache_, pod, {}, {});
    ImaginedNode fresh = NewNodeFor(pod, requirements);
    if (fresh.shape == nullptr) return false;
    ImaginedNode* node = FindIf(nodes_, [&](const ImaginedNode& it) {
      return it.placeholder.rules == requirements.rules &&
             it.placeholder.needs_own_node == fresh.placeholder.needs_own_node &&
             PlaceOn(it, requirements);
    });
    if (node == nullptr && nodes_.size() >= kMaxPlaceholders) return false;
    const ImaginedNode& place = node == nullptr ? fresh : *node;
    const std::vector<Device>& devices = place.shape->offer.devices;
    const Footprint footprint = FootprintOf(
        requirements, PlaceOn(place, requirements).value_or(Allocations()), devices, false);
    if (!TakeQuota(pod, devices.front(), footprint.use)) return false;
    if (node == nullptr) node = &nodes_.emplace_back(std::move(fresh));
    node->usage.Add(requirements, footprint, +1);
    return true;
  }

  const Cache& cache_;
  std::vector<ImaginedNode> nodes_;
  QuotaUsage quota_;
  std::map<std::string, ScopedUse> use_;  // by namespace, with the pods so far
  std::map<std::pair<const PodRequirements*, std::string>, ImaginedNode> new_nodes_;  // a memo
};

}  // namespace

std::vector<Placeholder> PlanPlaceholders(const Cache& cache) {
  constexpr size_t kMaxWorkloads = 2000;  // bounds the time for which the scheduler is held
  std::vector<const Workload*> waiting;
  for (const auto& [key, workload] : cache.workloads()) {
    const auto waits = [](const PodInfo* it) { return AwaitsDecision(*it) && LacksOnlyRoom(*it); };
    if (!workload->has_obstacle() && std::ranges::any_of(workload->pods, waits))
      waiting.push_back(workload.get());
  }
  std::ranges::sort(waiting,
                    [](const Workload* a, const Workload* b) { return GoesBefore(*a, *b); });
  waiting.resize(std::min(waiting.size(), kMaxWorkloads));
  NodeImaginer imaginer(cache);
  for (const Workload* workload : waiting) imaginer.Add(NextToAdmit(*workload));
  return imaginer.Placeholders();
}

}  // namespace amvgpu
