#include "console/views/remedies.h"

#include <algorithm>

#include "api/names.h"
#include "api/registration.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/cost.h"
#include "scheduler/decide/flavors.h"
#include "scheduler/decide/schedule.h"
#include "scheduler/decide/under_quota.h"
#include "scheduler/fit/node_choice.h"
#include "scheduler/preemption/victims.h"
#include "scheduler/scheduler.h"

namespace amvgpu::console {
namespace {

using Change = std::function<void(PodRequirements&)>;

// The largest number up to `most` that passes, or 0. All below a passing one must pass.
std::int64_t Largest(std::int64_t most, const std::function<bool(std::int64_t)>& passes) {
  std::int64_t least = 0;
  while (least < most) {
    const std::int64_t middle = (least + most + 1) / 2;
    passes(middle) ? least = middle : most = middle - 1;
  }
  return least;
}

// Each is the most that a container may ask for; 0 leaves it as it is.
struct Caps {
  std::int64_t memory = 0;
  std::int64_t cores = 0;
  std::int64_t cards = 0;

  void operator()(PodRequirements& requirements) const {
    for (auto& [role, request] : requirements.gpus.containers) {
      if (request.devices == 0) continue;
      if (memory > 0) request.memory = std::min(request.memory.value_or(MiB{memory}), MiB{memory});
      if (cores > 0 && !request.cus)
        request.cores = std::min(request.cores.value_or(Percent{cores}), Percent{cores});
      if (cards == 0 || request.devices <= cards) continue;
      requirements.slots = std::max(cards, requirements.slots - (request.devices - cards));
      request.devices = static_cast<int>(cards);
    }
  }
};

class AnyVictim final : public VictimPolicy {
 public:
  bool Allows(const Simulation& /*simulation*/, const Workload& /*victim*/,
              const NodeInfo& /*node*/, const Search& /*search*/) const override {
    return true;
  }
};

// Tries changes on a scheduler of its own, which is fed the cluster as the coordinator's is.
class RemedySearch {
 public:
  RemedySearch(const ClusterView& cluster, const PodView& pod,
               const std::map<std::string, json::value>& owners)
      : cluster_view_(cluster), pod_(pod), scheduler_(SettingsOf(cluster)) {
    scheduler_.SetTime(cluster.now);
    for (const auto& [name, node] : cluster.nodes) scheduler_.UpdateNode(node).IgnoreError();
    for (const auto& [uid, quota] : cluster.quotas) scheduler_.UpdateResourceQuota(quota);
    for (const auto& [name, project] : cluster.projects)
      scheduler_.UpdateObject("Project", project);
    for (const auto& [kind, owner] : owners) scheduler_.UpdateObject(kind, owner);
    scheduler_.SyncedCache();
    ClusterPod waiting = pod;
    waiting.gated = true;  // whichever scheduler has it
    waiting.annotations.erase(names::kHold);
    scheduler_.UpdatePod(waiting);
    for (const auto& [name, other] : cluster.pods) {
      if (other.uid != pod.uid) scheduler_.UpdatePod(other);
    }
    for (const PodInfo* member : scheduler_.SyncedCache().FindPod(pod.uid)->workload->pods) {
      if (member->state == PodState::kPending) pods_.push_back(member);
    }
  }

  Remedies Run() && {
    found_.fits_now = Fits();
    if (found_.fits_now) return std::move(found_);
    Repair();
    Shrink();
    Loosen();
    FindHolders();
    AllowMoves();
    RaiseResourceQuota();
    RaiseProjectQuota();  // last, because it leaves its traces
    return std::move(found_);
  }

 private:
  const Cache& cache() const { return scheduler_.cache(); }

  // Whether all pods that start together find a place. With `victims`, it makes room and lists
  // them.
  bool Fits(const Change& change = {}, std::vector<const Workload*>* victims = nullptr) const {
    Simulation simulation(cache());
    ResourceQuotaLimit quota_left =
        heeds_resource_quota_ ? simulation.QuotaLeftFor(*pods_.front()) : ResourceQuotaLimit();
    for (const PodInfo* pod : pods_) {
      PodRequirements requirements =
          pod->workload->queue == nullptr ? *pod->requirements : Confine(cache(), *pod, {}, {});
      if (change) change(requirements);
      const Search search{requirements, quota_left, nullptr, &pod->name.ns};
      const NodeInfo* node = FindFreeNode(simulation, search);
      if (node == nullptr && victims != nullptr) node = MakeRoom(simulation, search, *pod);
      if (node == nullptr) return false;
      PlaceIn(simulation, search, *node, quota_left);
    }
    if (victims != nullptr) *victims = simulation.victims();
    return true;
  }

  const NodeInfo* FindFreeNode(const Simulation& simulation, const Search& search) const {
    if (only_node_ == nullptr) return BestNode(simulation, search);
    return WhyNoFit(search, *only_node_, simulation) ? nullptr : only_node_;
  }

  static const NodeInfo* MakeRoom(Simulation& simulation, const Search& search,
                                  const PodInfo& pod) {
    const std::optional<Victims> found = FindVictims(simulation, search, pod, AnyVictim());
    if (!found) return nullptr;
    for (const Workload* victim : found->workloads) simulation.Remove(*victim);
    return found->node;
  }

  std::vector<const PodView*> PluginsOn(const NodeView& node) const {
    std::vector<const PodView*> plugins;
    for (const PodInfo* pod : cache().FindNode(node.name)->pods) {
      if (pod->is_plugin) plugins.push_back(&cluster_view_.pods.at(pod->name));
    }
    return plugins;
  }

  static ClusterPod MadeReady(ClusterPod pod) {
    pod.ready = true;
    for (Container& container : pod.containers) container.running = true;
    return pod;
  }

  // Whether it would fit if the node were `repaired`, and its plugin ready.
  bool FitsOn(const ClusterNode& repaired, const NodeView& node) {
    const std::vector<const PodView*> plugins = PluginsOn(node);
    for (const PodView* plugin : plugins) scheduler_.UpdatePod(MadeReady(*plugin));
    scheduler_.UpdateNode(repaired).IgnoreError();
    only_node_ = pods_.size() == 1 ? cache().FindNode(node.name) : nullptr;
    const bool fits = Fits();
    only_node_ = nullptr;
    scheduler_.UpdateNode(node).IgnoreError();
    for (const PodView* plugin : plugins) scheduler_.UpdatePod(*plugin);
    return fits;
  }

  static ClusterNode WithPlugin(ClusterNode node) {
    node.allocatable[names::kGpu] = "1M";
    return node;
  }

  static ClusterNode WithCardInService(const NodeView& node, const std::string& address) {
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

  static ClusterNode ServingClaims(ClusterNode node, NodeStatus status) {
    status.serves_claims = true;
    node.annotations[names::kNodeStatus] = EncodeNodeStatus(status);
    return node;
  }

  static ClusterNode BroughtUp(ClusterNode node) {
    node.state = NodeState::kReady;
    std::erase_if(node.taints,
                  [](const Taint& it) { return it.key.starts_with("node.kubernetes.io/"); });
    return node;
  }

  bool Blame(std::string obstacle, Fix fix) {
    found_.obstacle = std::move(obstacle);
    found_.fixes.push_back(std::move(fix));
    return true;
  }

  bool RepairCard(const NodeView& node, const Device& card) {
    if ((card.healthy && !Contains(node.offer.cordoned, card.id)) ||
        !FitsOn(WithCardInService(node, card.address), node))
      return false;
    const std::string& name = card.address.empty() ? card.id : card.address;
    const std::string place = fmt::format("card {} of node {}", name, node.name);
    if (card.healthy)
      return Blame(place + " is cordoned",
                   {"Uncordon " + place + ".",
                    fmt::format("kubectl amvgpu uncordon {} {}", node.name, name)});
    if (card.draining)
      return Blame(place + " is changing its mode",
                   {"Wait for that change, or withdraw it.", "kubectl amvgpu gpus " + node.name});

    const CardStatus* const status = node.status ? node.status->FindCard(card.address) : nullptr;
    const std::string why = status != nullptr && !status->health.fault.empty()
                                ? status->health.fault
                            : node.status ? node.status->problem.message
                                          : "";
    return Blame(fmt::format("{} is unhealthy{}{}", place, why.empty() ? "" : ": ", why),
                 status != nullptr && status->health.lasting
                     ? Fix{"Have the card checked, and then clear its fault.",
                           fmt::format("kubectl amvgpu clear-fault {} {}", node.name, name)}
                     : Fix{"Repair the card. It serves again by itself.",
                           "kubectl amvgpu doctor --node " + node.name});
  }

  bool RepairNode(const NodeView& node) {
    if (node.state != NodeState::kReady) {
      if (!FitsOn(BroughtUp(node), node)) return false;
      return node.state == NodeState::kUnschedulable
                 ? Blame(fmt::format("node {} is cordoned", node.name),
                         {"Uncordon the node.", "kubectl uncordon " + node.name})
                 : Blame(fmt::format("node {} is {}", node.name, NameOf(node.state)),
                         {"Bring the node back.", "kubectl describe node " + node.name});
    }
    const bool lacks_plugin =
        !OffersGpus(node) || cache().FindNode(node.name)->plugin == PluginState::kNotReady;
    if (lacks_plugin && !node.offer.devices.empty() && FitsOn(WithPlugin(node), node))
      return Blame(fmt::format("no plugin answers on node {}", node.name),
                   {"Get its plugin running.", "kubectl amvgpu doctor --node " + node.name});
    if (IsByClaim(pod_) && node.status && !node.status->serves_claims &&
        FitsOn(ServingClaims(node, *node.status), node))
      return Blame(fmt::format("node {} cannot deliver GPUs through DRA: {}", node.name,
                               WhyNoClaims(*node.status)),
                   {"Remove that cause. Or set delivery=device-plugin and create the pod again, "
                    "with limits.",
                    "kubectl amvgpu doctor --node " + node.name});
    return FindIf(node.offer.devices, [&](const Device& card) { return RepairCard(node, card); }) !=
           nullptr;
  }

  void Repair() {
    for (const auto& [name, node] : cluster_view_.nodes) {
      if (RepairNode(node)) return;
    }
  }

  void Shrink() {
    if (!WantsDevices(pod_)) return;
    const auto most_memory = [&](std::int64_t cores) {
      return Largest(kMaxMiB, [&](std::int64_t it) { return Fits(Caps{it, cores}); });
    };
    const auto most_cores = [&](std::int64_t memory) {
      return Largest(100, [&](std::int64_t it) { return Fits(Caps{memory, it}); });
    };
    // The webhook renames limits, but their author still writes ours.
    const bool in_claim = pod_.containers.back().request.has_value();
    const auto offer = [&](const std::string& sizes) {
      found_.fixes.push_back(
          {fmt::format("Ask for less{}: {}.", in_claim ? " in its claim" : "", sizes)});
    };
    const auto of_memory = [&](std::int64_t mib) {
      return in_claim ? fmt::format("memory: {}Mi", mib)
                      : fmt::format("{}: {}", names::kGpuMemory, mib);
    };
    const auto of_cores = [&](std::int64_t percent) {
      return fmt::format("{}: {}", in_claim ? "gpucores" : names::kGpuCores, percent);
    };
    if (const std::int64_t memory = most_memory(0)) return offer(of_memory(memory));
    if (const std::int64_t cores = most_cores(0)) return offer(of_cores(cores));
    if (const std::int64_t cards = Largest(
            kMaxDevicesPerContainer, [&](std::int64_t it) { return Fits(Caps{.cards = it}); }))
      return offer(fmt::format("{}: {}", in_claim ? "count" : names::kGpu, cards));
    if (const std::int64_t memory = most_memory(1))
      offer(of_memory(memory) + " and " + of_cores(most_cores(memory)));
  }

  void Loosen() {
    const auto offer = [&](const Change& change, std::string what) {
      if (Fits(change)) found_.fixes.push_back({std::move(what)});
    };
    for (const char* key :
         {names::kUseType, names::kAvoidType, names::kUseId, names::kAvoidId, names::kNumaBind,
          names::kLinkBind, names::kUseProfile, names::kCardPolicy}) {
      Pod without = pod_;
      if (without.annotations.erase(key) == 0) continue;
      const Preferences preferences = ReadGpuRequests(without, cache().settings().placement)
                                          .value_or(GpuRequests())
                                          .preferences;
      offer([&](PodRequirements& requirements) { requirements.gpus.preferences = preferences; },
            fmt::format("Drop its annotation {}.", key));
    }
    for (const Requirement& rule : pod_.rules.selector)
      offer([&](PodRequirements& requirements) { std::erase(requirements.rules.selector, rule); },
            fmt::format("Drop {} from its nodeSelector.", rule.key));
    if (!pod_.rules.affinity.empty())
      offer([](PodRequirements& requirements) { requirements.rules.affinity.clear(); },
            "Drop its node affinity.");
    std::set<std::string> taints;
    for (const auto& [name, node] : cluster_view_.nodes) {
      for (const Taint& taint : node.taints) {
        if (!taint.key.starts_with("node.kubernetes.io/") &&
            !Tolerates(pod_.rules.tolerations, taint))
          taints.insert(taint.key);
      }
    }
    for (const std::string& key : taints)
      offer(
          [&](PodRequirements& requirements) {
            requirements.rules.tolerations.push_back({{key}, true});
          },
          fmt::format("Let it tolerate the taint {}.", key));
    for (size_t i = 0; i < ResourceList::kNames.size() - 1; ++i) {  // the last counts pods
      const auto fits_with = [&](std::int64_t most) {
        return Fits([&](PodRequirements& requirements) {
          requirements.resources.amounts[i] = std::min(requirements.resources.amounts[i], most);
        });
      };
      if (const std::int64_t most =
              fits_with(1) ? Largest(pods_.front()->requirements->resources.amounts[i], fits_with)
                           : 0)
        found_.fixes.push_back({fmt::format("Request less {}: {}.", ResourceList::kNames[i],
                                            FormatAmount(ResourceList::kNames[i], most))});
    }
  }

  void FindHolders() {
    std::vector<const Workload*> victims;
    found_.is_hopeless = !Fits({}, &victims);
    if (found_.is_hopeless) return;
    for (const Workload* workload : victims) {
      for (const PodInfo* pod : workload->pods) found_.holders.push_back(pod->name);
    }
  }

  // Whether it waits only because slices are scattered, and could have them moved.
  void AllowMoves() {
    const auto for_unmarked = [&](bool is_marked) {
      for (const auto& [name, other] : cluster_view_.pods) {
        if (!other.can_be_moved || other.node.empty() || other.owner.options.elasticity.movable)
          continue;
        ClusterPod marked = other;
        if (is_marked) marked.owner.options.elasticity.movable = true;
        scheduler_.UpdatePod(marked);
      }
    };
    for_unmarked(true);
    const Decision decision = Schedule(scheduler_.SyncedCache(), *pods_.front()->workload);
    std::vector<std::string> moved;
    std::vector<std::string> commands;
    if (const auto* const admit = std::get_if<Admit>(&decision)) {
      for (const Victim& victim : admit->victims) {
        const PodName& name = victim.workload->pods.front()->name;
        if (!victim.moves_to) continue;
        moved.push_back(fmt::format("{} to node {}", name.Text(), victim.moves_to->node->name));
        commands.push_back(fmt::format("kubectl annotate --overwrite -n {} pod {} {}=true", name.ns,
                                       name.name, names::kMovable));
      }
    }
    for_unmarked(false);
    if (moved.empty()) return;
    found_.fixes.push_back(
        {fmt::format(
             "Enough is free, but it is scattered over several cards. Let amvgpu restart {}, "
             "as far as disruption budgets allow.",
             Join(moved, ", ")),
         Join(commands, "; ")});
  }

  void RaiseResourceQuota() {
    heeds_resource_quota_ = false;
    if (Fits())
      found_.fixes.push_back({"Raise the namespace's ResourceQuota, or end one of its GPU pods.",
                              "kubectl describe resourcequota -n " + pod_.name.ns});
    heeds_resource_quota_ = true;
  }

  void RaiseProjectQuota() {
    constexpr std::int64_t kStep = kWholeCard / 100;
    const Queue* const queue = pods_.front()->workload->queue;
    const Project* const project = Find(cache().catalog().projects, pod_.name.ns);
    if (queue == nullptr || project == nullptr || cache().capacity().kinds.empty()) return;
    std::vector<Device> kinds;
    kinds.reserve(cache().capacity().kinds.size());
    for (const Capacity::Kind& kind : cache().capacity().kinds) kinds.push_back(kind.device);
    std::map<std::string, std::int64_t> used;
    std::map<std::string, std::int64_t> needed;
    for (const Account& account : queue->accounts) {
      if (!account.is_gpu()) continue;
      used[account.resource] += cache().quota_usage().Staying(account);
      needed[account.resource] = 0;
      for (const PodInfo* pod : pods_)
        needed[account.resource] += Cost::Estimate(*pod->requirements, kinds).In(account);
    }
    Project raised = *project;
    for (const auto& [resource, share] : used)
      raised.gpus = std::max(raised.gpus, (share + needed[resource] + kStep - 1) / kStep * kStep);
    if (raised.gpus == project->gpus) return;
    const bool is_allowed =
        CheckProject(raised, cache().catalog().projects, cache().capacity()).ok();
    json::value object = cluster_view_.projects.at(raised.name);
    json::object spec = AsObject(At(object, {"spec"}));
    json::object quota = AsObject(spec["quota"]);
    quota["gpus"] = FormatCards(raised.gpus);
    spec["quota"] = std::move(quota);
    object.as_object()["spec"] = std::move(spec);
    scheduler_.UpdateObject("Project", object);
    for (const PodInfo* pod : pods_) {
      ClusterPod at_gate = cluster_view_.pods.at(pod->name);
      at_gate.gated = true;
      at_gate.annotations.erase(names::kHold);
      scheduler_.UpdatePod(at_gate);
    }
    const Simulation simulation(scheduler_.SyncedCache());
    if (!std::holds_alternative<Admit>(ScheduleUnderQuota(simulation, IntoSets(cache(), pods_))))
      return;
    found_.fixes.push_back(
        {fmt::format("Ensure project {} {} GPUs{}. It then takes the room from those who borrow.",
                     raised.name, FormatCards(raised.gpus),
                     is_allowed ? "" : ", after lowering another's quota"),
         fmt::format("kubectl amvgpu project set-quota {} --gpus {}", raised.name,
                     FormatCards(raised.gpus))});
  }

  const ClusterView& cluster_view_;
  const PodView& pod_;
  Scheduler scheduler_;
  std::vector<const PodInfo*> pods_;  // that wait with it
  bool heeds_resource_quota_ = true;
  const NodeInfo* only_node_ = nullptr;
  Remedies found_;
};

}  // namespace

Remedies FindRemedies(const ClusterView& cluster, const PodView& pod,
                      const std::map<std::string, json::value>& owners) {
  return RemedySearch(cluster, pod, owners).Run();
}

}  // namespace amvgpu::console
