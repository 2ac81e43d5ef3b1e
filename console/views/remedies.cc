#include "console/views/remedies.h"

#include <algorithm>

#include "api/names.h"
#include "base/collections.h"
#include "policy/cluster.h"
#include "policy/fit.h"
#include "policy/observe.h"
#include "policy/quota/admit.h"
#include "policy/quota/cost.h"
#include "policy/quota/flavors.h"
#include "policy/quota/membership.h"
#include "policy/victims.h"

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
      if (cores > 0)
        request.cores = std::min(request.cores.value_or(Percent{cores}), Percent{cores});
      if (cards == 0 || request.devices <= cards) continue;
      requirements.slots = std::max(cards, requirements.slots - (request.devices - cards));
      request.devices = static_cast<int>(cards);
    }
  }
};

// A copy of the coordinator's snapshot, to try changes on.
class Trials {
 public:
  Trials(const ClusterView& cluster, const PodView& pod,
         const std::map<std::string, json::value>& owners)
      : cluster_view_(cluster),
        pod_(pod),
        cluster_{.settings = SettingsOf(cluster), .now = cluster.now} {
    for (const auto& [name, node] : cluster.nodes) cluster_.book.UpdateNode(node).IgnoreError();
    for (const auto& [uid, quota] : cluster.quotas) cluster_.book.UpdateQuota(quota);
    for (const auto& [name, project] : cluster.projects)
      cluster_.catalog.Update("Project", project);
    for (const auto& [kind, owner] : owners) cluster_.catalog.Update(kind, owner);
    Refresh(cluster_);
    ClusterPod waiting = pod;
    waiting.gated = true;  // whichever scheduler has it
    waiting.annotations.erase(names::kHold);
    const PodInfo* const own = ObservePod(cluster_, waiting);
    for (const auto& [name, other] : cluster.pods) {
      if (other.uid != pod.uid) ObservePod(cluster_, other);
    }
    Refresh(cluster_);
    for (PodInfo* tenant : own->workload->pods) {
      if (tenant->host != nullptr || tenant->scheduling == nullptr) continue;
      tenant->scheduling->gated = true;
      pods_.push_back(tenant);
    }
    is_alone_ = pods_.size() == 1;
  }

  Remedies Run() && {
    found_.fits_now = Fits();
    if (found_.fits_now) return std::move(found_);
    Repair();
    Shrink();
    Loosen();
    FindHolders();
    RaiseResourceQuota();
    RaiseProjectQuota();  // last, because it leaves its traces
    return std::move(found_);
  }

 private:
  // Seats all pods that start together, and takes them out again. With a trial, it makes room.
  bool Fits(const Change& change = {}, Trial* trial = nullptr) {
    std::vector<std::pair<PodInfo*, std::shared_ptr<const PodRequirements>>> changed;
    const bool fits = std::all_of(pods_.begin(), pods_.end(), [&](PodInfo* tenant) {
      PodRequirements requirements = tenant->workload->queue == nullptr
                                         ? *tenant->requirements
                                         : Confine(cluster_, *tenant, {}, {});
      if (change) change(requirements);
      changed.emplace_back(
          tenant, std::exchange(tenant->requirements,
                                std::make_shared<PodRequirements>(std::move(requirements))));
      return PlacePod(*tenant, trial);
    });
    for (auto& [tenant, requirements] : changed) {
      cluster_.book.Release(*tenant);
      tenant->requirements = std::move(requirements);
    }
    return fits;
  }

  bool PlacePod(PodInfo& tenant, Trial* trial) {
    Book& book = cluster_.book;
    const Search search{*tenant.requirements,
                        heeds_budget_ ? book.BudgetOf(tenant.name.ns) : ResourceQuotaLimit(),
                        nullptr, &tenant.name.ns};
    const auto takes_it = [&](const std::unique_ptr<NodeInfo>& it) {
      return !it->uid.empty() && !CheckAll(search, *it);
    };
    NodeInfo* host = nullptr;
    if (only_host_ != nullptr) {
      host = CheckAll(search, *only_host_) ? nullptr : only_host_;
    } else if (const auto* const free = FindIf(book.hosts(), takes_it)) {
      host = free->get();
    } else if (trial != nullptr) {
      const auto anyone = [](const Workload&, const NodeInfo&) { return true; };
      const std::optional<Victims> victims =
          FindVictims(book, search, {cluster_.now, anyone, {}, tenant.workload});
      if (!victims) return false;
      for (Workload* victim : victims->workloads) trial->Lift(*victim);
      host = victims->host;
    }
    if (host != nullptr) book.Claim(tenant, *host, BookOn(search, *host), PodState::kNominated);
    return host != nullptr;
  }

  // Whether it would fit once `mend` is done to the node.
  bool FitsAfter(NodeInfo& host, const std::function<void()>& mend) {
    const auto before = std::tuple(host.cards, host.state, host.slots, host.taints);
    mend();
    only_host_ = is_alone_ ? &host : nullptr;
    const bool fits = std::tie(host.cards, host.state, host.slots, host.taints) != before && Fits();
    only_host_ = nullptr;
    std::tie(host.cards, host.state, host.slots, host.taints) = before;
    return fits;
  }

  bool Blame(std::string obstacle, Fix fix) {
    found_.obstacle = std::move(obstacle);
    found_.fixes.push_back(std::move(fix));
    return true;
  }

  bool RepairCard(const NodeView& node, NodeInfo& host, const Device& card) {
    const auto mend = [&] {
      for (Device& part : host.cards.devices) {
        if (part.address != card.address) continue;
        if (!std::exchange(part.healthy, true)) host.slots += part.slots;
        std::erase(host.cards.cordoned, part.id);
      }
      if (!OffersGpus(node)) host.slots = kBoundless;
    };
    if ((card.healthy && !Contains(node.offer.cordoned, card.id)) || !FitsAfter(host, mend))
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
                            : node.status ? node.status->problem
                                          : "";
    return Blame(fmt::format("{} is unhealthy{}{}", place, why.empty() ? "" : ": ", why),
                 status != nullptr && status->health.lasting
                     ? Fix{"Have the card checked, and then clear its fault.",
                           fmt::format("kubectl amvgpu clear-fault {} {}", node.name, name)}
                     : Fix{"Mend the card. It serves again by itself.",
                           "kubectl amvgpu doctor --node " + node.name});
  }

  bool RepairNode(const NodeView& node, NodeInfo& host) {
    const auto bring_up = [&] {
      host.state = NodeState::kReady;
      std::erase_if(host.taints,
                    [](const Taint& it) { return it.key.starts_with("node.kubernetes.io/"); });
    };
    if (host.state != NodeState::kReady) {
      if (!FitsAfter(host, bring_up)) return false;
      return node.state == NodeState::kUnschedulable
                 ? Blame(fmt::format("node {} is cordoned", node.name),
                         {"Uncordon the node.", "kubectl uncordon " + node.name})
                 : Blame(fmt::format("node {} is {}", node.name, NameOf(node.state)),
                         {"Bring the node back.", "kubectl describe node " + node.name});
    }
    if (!OffersGpus(node) && FitsAfter(host, [&] { host.slots = kBoundless; }))
      return Blame(fmt::format("no plugin answers on node {}", node.name),
                   {"Get its plugin running.", "kubectl amvgpu doctor --node " + node.name});
    return FindIf(node.offer.devices,
                  [&](const Device& card) { return RepairCard(node, host, card); }) != nullptr;
  }

  void Repair() {
    for (const auto& [name, node] : cluster_view_.nodes) {
      if (RepairNode(node, *cluster_.book.FindHost(name))) return;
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
    const auto offer = [&](const std::string& limits) {
      found_.fixes.push_back({fmt::format("Ask for less: {}.", limits)});
    };
    if (const std::int64_t memory = most_memory(0))
      return offer(fmt::format("{}: {}", names::kGpuMemory, memory));
    if (const std::int64_t cores = most_cores(0))
      return offer(fmt::format("{}: {}", names::kGpuCores, cores));
    if (const std::int64_t cards = Largest(
            kMaxDevicesPerContainer, [&](std::int64_t it) { return Fits(Caps{.cards = it}); }))
      return offer(fmt::format("{}: {}", names::kGpu, cards));
    if (const std::int64_t memory = most_memory(1))
      offer(fmt::format("{}: {} and {}: {}", names::kGpuMemory, memory, names::kGpuCores,
                        most_cores(memory)));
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
      const Preferences preferences =
          ReadGpuRequests(without, cluster_.settings.placement).value_or(GpuRequests()).preferences;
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
    Trial trial(cluster_.book);
    found_.is_hopeless = !Fits({}, &trial);
    if (found_.is_hopeless) return;
    for (const Workload* workload : trial.lifted()) {
      for (const PodInfo* tenant : workload->pods) found_.holders.push_back(tenant->name);
    }
  }

  void RaiseResourceQuota() {
    heeds_budget_ = false;
    if (Fits())
      found_.fixes.push_back({"Raise the namespace's ResourceQuota, or end one of its GPU pods.",
                              "kubectl describe resourcequota -n " + pod_.name.ns});
    heeds_budget_ = true;
  }

  void RaiseProjectQuota() {
    constexpr std::int64_t kStep = kWholeCard / 100;
    const Queue* const queue = pods_.front()->workload->queue;
    Project* const project = Find(cluster_.catalog.projects, pod_.name.ns);
    if (queue == nullptr || project == nullptr || cluster_.capacity.kinds.empty()) return;
    std::vector<Device> kinds;
    kinds.reserve(cluster_.capacity.kinds.size());
    for (const Capacity::Kind& kind : cluster_.capacity.kinds) kinds.push_back(kind.card);
    std::map<std::string, std::int64_t> used;
    std::map<std::string, std::int64_t> needed;
    for (const Account& account : queue->accounts) {
      if (!account.is_gpu()) continue;
      used[account.resource] += account.staying;
      needed[account.resource] = 0;
      for (const PodInfo* tenant : pods_)
        needed[account.resource] += Cost::Estimate(*tenant->requirements, kinds).In(account);
    }
    Project raised = *project;
    for (const auto& [resource, share] : used)
      raised.gpus = std::max(raised.gpus, (share + needed[resource] + kStep - 1) / kStep * kStep);
    if (raised.gpus == project->gpus) return;
    const bool is_allowed = CheckProject(raised, cluster_.catalog.projects, cluster_.capacity).ok();
    *project = raised;
    cluster_.catalog.queues_changed = true;
    Refresh(cluster_);
    if (AdmitUnderQuota(cluster_, pods_)) return;
    found_.fixes.push_back(
        {fmt::format("Ensure project {} {} GPUs{}. It then takes the room from those who borrow.",
                     raised.name, FormatCards(raised.gpus),
                     is_allowed ? "" : ", after lowering another's quota"),
         fmt::format("kubectl amvgpu project set-quota {} --gpus {}", raised.name,
                     FormatCards(raised.gpus))});
  }

  const ClusterView& cluster_view_;
  const PodView& pod_;
  Cluster cluster_;
  std::vector<PodInfo*> pods_;  // that wait with it
  bool is_alone_ = true;
  bool heeds_budget_ = true;
  NodeInfo* only_host_ = nullptr;
  Remedies found_;
};

}  // namespace

Remedies FindRemedies(const ClusterView& cluster, const PodView& pod,
                      const std::map<std::string, json::value>& owners) {
  return Trials(cluster, pod, owners).Run();
}

}  // namespace amvgpu::console
