#include "policy/fit.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

// In the order of Room, and in kube-scheduler's words.
constexpr std::array kShortages = {"Insufficient cpu", "Insufficient memory",
                                   "Insufficient ephemeral-storage", "Too many pods"};

bool IsShort(size_t resource, const ResourceList& wanted, const NodeInfo& host,
             const Usage& usage) {
  return wanted.amounts[resource] > 0 &&
         usage.resources.amounts[resource] + wanted.amounts[resource] >
             host.resources.amounts[resource];
}

std::optional<FitError> CheckRoom(const ResourceList& wanted, const NodeInfo& host,
                                  const Usage& usage) {
  for (size_t i = 0; i < kShortages.size(); ++i) {
    if (IsShort(i, wanted, host, usage)) return FitError{kShortages[i]};
  }
  return std::nullopt;
}

}  // namespace

Search SearchFor(const Book& book, const PodInfo& tenant) {
  const SchedulingInfo& scheduling = *tenant.scheduling;
  return {*tenant.requirements, book.BudgetOf(tenant.name.ns),
          scheduling.gated ? nullptr : &scheduling.offered, &tenant.name.ns};
}

std::optional<FitError> CheckNode(const Search& search, const NodeInfo& host) {
  const NodeRules& rules = search.requirements.rules;
  static const Taint cordon{"node.kubernetes.io/unschedulable", "", "NoSchedule"};
  if (host.state == NodeState::kUnschedulable && !Tolerates(rules.tolerations, cordon))
    return FitError{"node(s) were unschedulable"};
  if (!IsUp(host)) return FitError{"node(s) were not ready"};
  for (const Taint& taint : host.taints) {
    if (!Tolerates(rules.tolerations, taint)) return FitError{"node(s) had untolerated taint(s)"};
  }
  if (!rules.Selects(host.labels, host.name))
    return FitError{"node(s) didn't match Pod's node affinity/selector"};
  if (!host.project.empty() && search.ns != nullptr && host.project != *search.ns &&
      search.requirements.wants_devices())
    return FitError{"node(s) were assigned to another project"};
  if (search.offered != nullptr &&
      (host.index >= search.offered->size() || !(*search.offered)[host.index]))
    return FitError{"node(s) were ruled out by kube-scheduler"};
  return std::nullopt;
}

std::optional<FitError> CheckCards(const Search& search, const NodeInfo& host, const Usage& usage) {
  if (!search.requirements.wants_devices()) return std::nullopt;
  if (const auto fit_error =
          CheckFit(search.requirements.gpus, host.cards, usage.cards, search.quota_left))
    return fit_error;
  if (usage.slots + search.requirements.slots > host.slots)
    return FitError{"Insufficient amd.com/gpu"};
  return std::nullopt;
}

std::optional<FitError> CheckRoomAndCards(const Search& search, const NodeInfo& host,
                                          const Usage& usage) {
  if (const auto fit_error = CheckCards(search, host, usage)) return fit_error;
  return CheckRoom(search.requirements.resources, host, usage);
}

std::optional<FitError> CheckAll(const Search& search, const NodeInfo& host) {
  if (const auto fit_error = CheckNode(search, host)) return fit_error;
  return CheckRoomAndCards(search, host, host.claimed);
}

std::vector<const char*> ShortagesOn(const NodeInfo& host, const ResourceList& wanted) {
  std::vector<const char*> names;
  for (size_t i = 0; i < ResourceList::kNames.size(); ++i) {
    if (IsShort(i, wanted, host, host.claimed)) names.push_back(ResourceList::kNames[i]);
  }
  return names;
}

// kube-scheduler shuffles the nodes, so ties go by name: a burst then fills one node.
bool Prefers(const PodRequirements& requirements, const NodeInfo& a, const NodeInfo& b) {
  if (!requirements.wants_devices()) {
    // As the default scheduler, which will place it.
    const auto free_cpu = [](const NodeInfo& host) {
      return host.resources.amounts[0] - host.claimed.resources.amounts[0];
    };
    if (free_cpu(a) != free_cpu(b)) return free_cpu(a) > free_cpu(b);
  } else if (a.fullness != b.fullness) {
    return (a.fullness < b.fullness) == requirements.gpus.preferences.spread_over_nodes;
  }
  return a.name < b.name;
}

NodeInfo* BestHost(const Book& book, const Search& search) {
  const GpuRequests::Part* const first =
      FindIf(search.requirements.gpus.containers,
             [](const GpuRequests::Part& it) { return it.request.devices > 0; });
  NodeInfo* best = nullptr;
  for (const auto& host : book.hosts()) {
    if (first != nullptr && !host->headroom.MightTake(first->request)) continue;
    if (host->uid.empty() || (best != nullptr && !Prefers(search.requirements, *host, *best)))
      continue;
    if (!CheckAll(search, *host)) best = host.get();
  }
  return best;
}

std::string BookOn(const Search& search, const NodeInfo& host) {
  if (!search.requirements.wants_devices()) return "";
  return EncodeBooking(
      Place(search.requirements.gpus, host.cards, host.claimed.cards, search.quota_left)
          .booking.value());
}

bool ClaimIsSound(const PodInfo& tenant) {
  const NodeInfo& host = *tenant.host;
  const bool counted = tenant.stage >= PodState::kAssumed;
  if (!tenant.requirements->wants_devices()) return true;
  if (host.firm.slots + (counted ? 0 : tenant.requirements->slots) > host.slots) return false;
  const Booking booking = BookingOf(tenant);
  for (const std::vector<DeviceShare>& shares : booking) {
    for (const DeviceShare& share : shares) {
      const Device* const card = FindBy(host.cards.devices, &Device::id, share.id);
      if (card == nullptr || !MayUse(tenant.requirements->gpus.preferences, host.cards, *card))
        return false;
    }
  }
  return !booking.empty() &&
         std::all_of(tenant.loads.begin(), tenant.loads.end(), [&](const PodInfo::CardLoad& own) {
           const Device& card = host.cards.devices[own.card];
           DeviceUsage load = host.firm.cards[own.card];
           if (!counted) load += own.load;
           return load.slots <= card.slots && load.memory <= card.memory && load.cus <= card.cus;
         });
}

}  // namespace amvgpu
