#include "policy/fit.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

// In the order of Room, and in kube-scheduler's words.
constexpr std::array kShortages = {"Insufficient cpu", "Insufficient memory",
                                   "Insufficient ephemeral-storage", "Too many pods"};

bool IsShort(size_t resource, const Room& wanted, const Host& host, const Usage& usage) {
  return wanted.amounts[resource] > 0 &&
         usage.room.amounts[resource] + wanted.amounts[resource] > host.room.amounts[resource];
}

std::optional<Misfit> CheckRoom(const Room& wanted, const Host& host, const Usage& usage) {
  for (size_t i = 0; i < kShortages.size(); ++i) {
    if (IsShort(i, wanted, host, usage)) return Misfit{kShortages[i]};
  }
  return std::nullopt;
}

}  // namespace

Search SearchFor(const Book& book, const Tenant& tenant) {
  const Application& application = *tenant.application;
  return {*tenant.ask, book.BudgetOf(tenant.name.ns),
          application.gated ? nullptr : &application.offered, &tenant.name.ns};
}

std::optional<Misfit> CheckNode(const Search& search, const Host& host) {
  const NodeRules& rules = search.ask.rules;
  static const Taint cordon{"node.kubernetes.io/unschedulable", "", "NoSchedule"};
  if (host.state == NodeState::kUnschedulable && !Tolerates(rules.tolerations, cordon))
    return Misfit{"node(s) were unschedulable"};
  if (!IsUp(host)) return Misfit{"node(s) were not ready"};
  for (const Taint& taint : host.taints) {
    if (!Tolerates(rules.tolerations, taint)) return Misfit{"node(s) had untolerated taint(s)"};
  }
  if (!rules.Selects(host.labels, host.name))
    return Misfit{"node(s) didn't match Pod's node affinity/selector"};
  if (!host.project.empty() && search.ns != nullptr && host.project != *search.ns &&
      search.ask.wants_cards())
    return Misfit{"node(s) were assigned to another project"};
  if (search.offered != nullptr &&
      (host.index >= search.offered->size() || !(*search.offered)[host.index]))
    return Misfit{"node(s) were ruled out by kube-scheduler"};
  return std::nullopt;
}

std::optional<Misfit> CheckCards(const Search& search, const Host& host, const Usage& usage) {
  if (!search.ask.wants_cards()) return std::nullopt;
  if (const auto misfit = CheckFit(search.ask.demand, host.cards, usage.cards, search.budget))
    return misfit;
  if (usage.slots + search.ask.slots > host.slots) return Misfit{"Insufficient amd.com/gpu"};
  return std::nullopt;
}

std::optional<Misfit> CheckRoomAndCards(const Search& search, const Host& host,
                                        const Usage& usage) {
  if (const auto misfit = CheckCards(search, host, usage)) return misfit;
  return CheckRoom(search.ask.room, host, usage);
}

std::optional<Misfit> CheckAll(const Search& search, const Host& host) {
  if (const auto misfit = CheckNode(search, host)) return misfit;
  return CheckRoomAndCards(search, host, host.claimed);
}

std::vector<const char*> ShortagesOn(const Host& host, const Room& wanted) {
  std::vector<const char*> names;
  for (size_t i = 0; i < Room::kNames.size(); ++i) {
    if (IsShort(i, wanted, host, host.claimed)) names.push_back(Room::kNames[i]);
  }
  return names;
}

// kube-scheduler shuffles the nodes, so ties go by name: a burst then fills one node.
bool Prefers(const Ask& ask, const Host& a, const Host& b) {
  if (!ask.wants_cards()) {
    // As the default scheduler, which will place it.
    const auto free_cpu = [](const Host& host) {
      return host.room.amounts[0] - host.claimed.room.amounts[0];
    };
    if (free_cpu(a) != free_cpu(b)) return free_cpu(a) > free_cpu(b);
  } else if (a.fullness != b.fullness) {
    return (a.fullness < b.fullness) == ask.demand.preferences.spread_over_nodes;
  }
  return a.name < b.name;
}

Host* BestHost(const Book& book, const Search& search) {
  const Demand::Part* const first = FindIf(
      search.ask.demand.containers, [](const Demand::Part& it) { return it.request.cards > 0; });
  Host* best = nullptr;
  for (const auto& host : book.hosts()) {
    if (first != nullptr && !host->headroom.MightTake(first->request)) continue;
    if (host->uid.empty() || (best != nullptr && !Prefers(search.ask, *host, *best))) continue;
    if (!CheckAll(search, *host)) best = host.get();
  }
  return best;
}

std::string BookOn(const Search& search, const Host& host) {
  if (!search.ask.wants_cards()) return "";
  return EncodeBooking(
      Place(search.ask.demand, host.cards, host.claimed.cards, search.budget).booking.value());
}

bool ClaimIsSound(const Tenant& tenant) {
  const Host& host = *tenant.host;
  const bool counted = tenant.stage >= Stage::kCleared;
  if (!tenant.ask->wants_cards()) return true;
  if (host.firm.slots + (counted ? 0 : tenant.ask->slots) > host.slots) return false;
  const Booking booking = BookingOf(tenant);
  for (const std::vector<Share>& shares : booking) {
    for (const Share& share : shares) {
      const Card* const card = FindBy(host.cards.cards, &Card::id, share.id);
      if (card == nullptr || !MayUse(tenant.ask->demand.preferences, host.cards, *card))
        return false;
    }
  }
  return !booking.empty() &&
         std::all_of(tenant.loads.begin(), tenant.loads.end(), [&](const Tenant::CardLoad& own) {
           const Card& card = host.cards.cards[own.card];
           Load load = host.firm.cards[own.card];
           if (!counted) load += own.load;
           return load.slots <= card.slots && load.memory <= card.memory && load.cus <= card.cus;
         });
}

}  // namespace amvgpu
