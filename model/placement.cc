#include "model/placement.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "model/closeness.h"

namespace amvgpu {
namespace {

// In the order of Refusal.
constexpr std::array kRefusalNames = {"",
                                      "CardNotHealth",
                                      "CardCordoned",
                                      "CardTypeMismatch",
                                      "NumaNotFit",
                                      "CardUuidMismatch",
                                      "CardTimeSlicingExhausted",
                                      "ExclusiveDeviceAllocateConflict",
                                      "ResourceQuotaNotFit",
                                      "CardInsufficientMemory",
                                      "CardInsufficientCore",
                                      "GPULinkNotFit",
                                      "AllocatedCardsInsufficientRequest"};
static_assert(kRefusalNames.size() == Misfit().counts.size());

struct Candidate {
  const Card* card;
  Load load;
  float score = 0;
};

using Candidates = std::vector<Candidate*>;

// One container's question to one node.
struct Question {
  const Request& request;
  const Preferences& preferences;
  const NodeCards& node;
  const Budget& budget;
};

struct Choice {
  Candidates taken;
  Misfit misfit;
};

// In float, as HAMi's, so that the same cards tie.
float Score(const Load& load, const Load& capacity, const Preferences::Weights& weights) {
  const auto part = [](std::int64_t used, std::int64_t total) {
    return total > 0 ? static_cast<float>(used) / static_cast<float>(total) : 0;
  };
  return 10 * (weights.slots * part(load.slots, capacity.slots) +
               weights.cores * part(load.cus.count, capacity.cus.count) +
               weights.memory * part(load.memory.count, capacity.memory.count));
}

Load CapacityOf(const Card& card) { return {card.slots, card.memory, card.cus}; }

bool TriedBefore(const Candidate& a, const Candidate& b, const Preferences& preferences) {
  using Order = Preferences::Order;
  const bool numa_differs = a.card->numa_node != b.card->numa_node;
  const bool higher_numa = a.card->numa_node > b.card->numa_node;
  if (preferences.numa_bind && numa_differs) return higher_numa;
  for (const Order key : preferences.card_order) {
    if (key == Order::kNuma && numa_differs) return higher_numa;
    if (key != Order::kNuma && a.score != b.score)
      return (a.score < b.score) == (key == Order::kSpread);
  }
  return preferences.ties_by_index ? a.card->index > b.card->index : higher_numa;
}

bool IdIsWanted(const Card& card, const Preferences& preferences) {
  return (preferences.use_ids.empty() || Contains(preferences.use_ids, card.id)) &&
         !Contains(preferences.avoid_ids, card.id);
}

Refusal WhyUnusable(const Card& card, const NodeCards& node, const Preferences& preferences) {
  if (!card.healthy) return card.draining ? Refusal::kCordoned : Refusal::kUnhealthy;
  if (Contains(node.cordoned, card.id)) return Refusal::kCordoned;
  return TypeIsWanted(card, preferences) ? Refusal::kNone : Refusal::kType;
}

Refusal WhyNoFit(const Card& card, const Load& load, const Question& question) {
  const auto& [request, preferences, node, budget] = question;
  if (!IdIsWanted(card, preferences)) return Refusal::kId;
  if (load.slots >= card.slots) return Refusal::kSlots;
  if (preferences.idle_cards_only && load.slots > 0) return Refusal::kInUse;
  // A slice with no mask would run on the CUs that its neighbours were promised.
  if (preferences.compute_sharing &&
      (request.shares_compute ? load.cus > Cus{} : load.unmasked > 0))
    return Refusal::kInUse;
  const MiB memory = request.MemoryOn(card);
  if ((budget.memory && memory.count * request.cards > budget.memory->count) ||
      (budget.cores && request.CoreShare().count * request.cards > budget.cores->count)) {
    return Refusal::kQuota;
  }
  if (load.memory + memory > card.memory) return Refusal::kMemory;
  return load.cus + request.CusOn(card) > card.cus ? Refusal::kCores : Refusal::kNone;
}

// Takes the first `enough` cards that pass.
Choice Walk(const Candidates& order, const Question& question, size_t enough) {
  const Preferences& preferences = question.preferences;
  Choice choice;
  for (Candidate* const candidate : order) {
    const Card& card = *candidate->card;
    Refusal refusal = WhyUnusable(card, question.node, preferences);
    if (refusal == Refusal::kNone && preferences.numa_bind && !choice.taken.empty() &&
        choice.taken.back()->card->numa_node != card.numa_node) {
      if (std::ssize(choice.taken) >= question.request.cards) break;
      choice.misfit[Refusal::kNuma] +=
          static_cast<std::uint16_t>(std::exchange(choice.taken, {}).size());
    }
    if (refusal == Refusal::kNone) refusal = WhyNoFit(card, candidate->load, question);
    const auto is_linked = [&](const Candidate* taken) { return AreLinked(*taken->card, card); };
    if (refusal == Refusal::kNone && preferences.link_bind &&
        !std::all_of(choice.taken.begin(), choice.taken.end(), is_linked)) {
      refusal = Refusal::kLink;
    }
    if (refusal != Refusal::kNone) {
      ++choice.misfit[refusal];
      continue;
    }
    choice.taken.push_back(candidate);
    if (choice.taken.size() == enough) break;
  }
  choice.misfit.cards = static_cast<std::uint16_t>(order.size());
  choice.misfit[Refusal::kTooFew] = static_cast<std::uint16_t>(choice.taken.size());
  return choice;
}

Candidates Closest(const Candidates& candidates, size_t count) {
  std::vector<const Card*> cards;
  cards.reserve(candidates.size());
  for (const Candidate* candidate : candidates) cards.push_back(candidate->card);
  Candidates closest;
  for (const size_t position : ChooseByCloseness(cards, count))
    closest.push_back(candidates[position]);
  return closest;
}

Choice Choose(Candidates order, const Question& question) {
  const size_t wanted = question.request.cards;
  const size_t enough = question.preferences.topology_aware ? order.size() : wanted;
  Choice choice = Walk(order, question, enough);
  // The first card decides which others are linked, so each gets its turn.
  for (size_t turn = 1;
       question.preferences.link_bind && choice.taken.size() < wanted && turn < order.size();
       ++turn) {
    std::rotate(order.begin(), order.end() - 1, order.end());
    if (Choice other = Walk(order, question, enough); other.taken.size() >= wanted)
      choice = std::move(other);
  }
  if (choice.taken.size() > wanted) choice.taken = Closest(choice.taken, wanted);
  return choice;
}

std::optional<Misfit> CheckCardCount(const Request& request, const NodeCards& node) {
  if (node.cards.empty() && !node.has_foreign_cards) return Misfit{.of_node = "node unregistered"};
  if (std::ssize(node.cards) >= request.cards) return std::nullopt;
  return Misfit{.cards = static_cast<std::uint16_t>(node.cards.size()),
                .wanted = static_cast<std::uint16_t>(request.cards)};
}

// An undivided card does not state its memory mode.
bool HasProfile(const Card& card, const Profile& profile) {
  return (profile.compute.empty() || profile.compute == (card.mode.empty() ? "spx" : card.mode)) &&
         (card.partition_profile.empty() ? profile.compute == "spx" || profile.memory.empty()
                                         : card.partition_profile.ends_with(profile.memory));
}

// The pod's one request, if the order of the cards cannot change whether it fits.
const Request* SimpleRequest(const Demand& demand) {
  if (demand.preferences.numa_bind || demand.preferences.link_bind) return nullptr;
  const Request* only = nullptr;
  for (const Demand::Part& part : demand.containers) {
    if (part.request.cards > 0 && std::exchange(only, &part.request) != nullptr) return nullptr;
  }
  return only;
}

}  // namespace

std::string Misfit::Text() const {
  if (of_node != nullptr) return of_node;
  if (wanted > 0) return fmt::format("{}/{} NodeInsufficientDevice", cards, wanted);
  std::vector<std::string> items;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) items.push_back(fmt::format("{}/{} {}", counts[i], cards, kRefusalNames[i]));
  }
  std::sort(items.begin(), items.end());
  return Join(items, ", ");
}

CardLoads InCardOrder(const NodeCards& node, const Loads& loads) {
  CardLoads ordered(node.cards.size());
  for (size_t i = 0; i < ordered.size(); ++i) {
    if (const Load* const load = Find(loads, node.cards[i].id)) ordered[i] = *load;
  }
  return ordered;
}

Placement Place(const Demand& demand, const NodeCards& node, const CardLoads& loads,
                const Budget& budget) {
  const Preferences& preferences = demand.preferences;
  std::vector<Candidate> candidates;
  candidates.reserve(loads.size());
  for (size_t i = loads.size(); i-- > 0;) candidates.push_back({&node.cards[i], loads[i]});
  Candidates order;
  order.reserve(candidates.size());
  for (Candidate& candidate : candidates) order.push_back(&candidate);

  Booking booking;
  Budget left = budget;
  for (const auto& [role, request] : demand.containers) {
    std::vector<Share>& shares = booking.emplace_back();
    if (request.cards == 0) continue;
    if (const auto misfit = CheckCardCount(request, node)) return {.misfit = *misfit};
    for (Candidate* const candidate : order) {
      candidate->score = Score(candidate->load, CapacityOf(*candidate->card), preferences.weights);
    }
    std::stable_sort(order.begin(), order.end(), [&](const Candidate* a, const Candidate* b) {
      return TriedBefore(*a, *b, preferences);
    });
    const Choice choice = Choose(order, {request, preferences, node, left});
    if (std::ssize(choice.taken) < request.cards) return {.misfit = choice.misfit};
    for (Candidate* const candidate : choice.taken) {
      const Card& card = *candidate->card;
      shares.push_back({card.id, card.type, request.MemoryOn(card), request.CusOn(card)});
      if (role == Role::kInit) continue;
      candidate->load += LoadOf(shares.back());
      if (left.memory) left.memory = *left.memory - shares.back().memory;
      if (left.cores) left.cores = *left.cores - request.CoreShare();
    }
  }
  return {.booking = std::move(booking)};
}

std::optional<Misfit> CheckFit(const Demand& demand, const NodeCards& node, const CardLoads& loads,
                               const Budget& budget) {
  const Request* const request = SimpleRequest(demand);
  if (request == nullptr) {
    const Placement placement = Place(demand, node, loads, budget);
    return placement.booking ? std::nullopt : std::optional(placement.misfit);
  }
  if (const auto misfit = CheckCardCount(*request, node)) return misfit;
  Misfit misfit{.cards = static_cast<std::uint16_t>(loads.size())};
  for (size_t i = 0; i < loads.size(); ++i) {
    Refusal refusal = WhyUnusable(node.cards[i], node, demand.preferences);
    if (refusal == Refusal::kNone)
      refusal = WhyNoFit(node.cards[i], loads[i], {*request, demand.preferences, node, budget});
    ++misfit[refusal == Refusal::kNone ? Refusal::kTooFew : refusal];
    if (misfit[Refusal::kTooFew] == request->cards) return std::nullopt;
  }
  return misfit;
}

bool MayUse(const Preferences& preferences, const NodeCards& node, const Card& card) {
  return WhyUnusable(card, node, preferences) == Refusal::kNone && IdIsWanted(card, preferences);
}

Headroom HeadroomOf(const NodeCards& node, const CardLoads& loads) {
  Headroom most{MiB{-1}};
  for (size_t i = 0; i < loads.size(); ++i) {
    const Card& card = node.cards[i];
    if (loads[i].slots >= card.slots || card.cus < Cus{1}) continue;
    // A percentage books its share of the CUs rounded down, or more.
    const Percent cores{((card.cus - loads[i].cus).count * 100 + 99) / card.cus.count};
    most = {std::max(most.memory, card.memory - loads[i].memory), std::max(most.cores, cores)};
  }
  return most;
}

float Fullness(const NodeCards& node, const CardLoads& loads) {
  Load load;
  Load capacity;
  for (size_t i = 0; i < loads.size(); ++i) {
    load += loads[i];
    capacity += CapacityOf(node.cards[i]);
  }
  return Score(load, capacity, {});
}

bool TypeIsWanted(const Card& card, const Preferences& preferences) {
  if (!preferences.profile.empty() && !HasProfile(card, preferences.profile)) return false;
  const auto is_alike = [&](const Card& kind) { return AreAlike(kind, card); };
  if (!preferences.only_kinds.empty() && FindIf(preferences.only_kinds, is_alike) == nullptr)
    return false;
  if (preferences.use_types.empty() && preferences.avoid_types.empty()) return true;
  const std::string type = ToLower(card.type);
  const auto matches = [&](const std::vector<std::string>& parts) {
    return std::any_of(parts.begin(), parts.end(), [&](const std::string& part) {
      return type.find(part) != std::string::npos;
    });
  };
  return (preferences.use_types.empty() || matches(preferences.use_types)) &&
         !matches(preferences.avoid_types);
}

}  // namespace amvgpu
