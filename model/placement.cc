#include "model/placement.h"

#include <algorithm>
#include <map>

#include "base/collections.h"
#include "base/text.h"
#include "model/closeness.h"
#include "model/names.h"

namespace amvgpu {
namespace {

struct Candidate {
  const Card* card;
  bool cordoned;
  Load load;
  float score = 0;
};

using Candidates = std::vector<Candidate*>;

struct Choice {
  Candidates taken;
  std::map<std::string, size_t> refusals;  // how many cards, by reason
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

Load LoadOn(const NodeCards& node, const Card& card) {
  const Load* const load = Find(node.loads, card.id);
  return load == nullptr ? Load() : *load;
}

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

bool TypeIsWanted(const Card& card, const Preferences& preferences) {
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

// Both return null if the card passes.
const char* WhyUnusable(const Candidate& candidate, const Preferences& preferences) {
  if (!candidate.card->healthy) return "CardNotHealth";
  if (candidate.cordoned) return "CardCordoned";
  return TypeIsWanted(*candidate.card, preferences) ? nullptr : "CardTypeMismatch";
}

const char* WhyNoFit(const Candidate& candidate, const Request& request,
                     const Preferences& preferences) {
  const Card& card = *candidate.card;
  const Load& load = candidate.load;
  if ((!preferences.use_ids.empty() && !Contains(preferences.use_ids, card.id)) ||
      Contains(preferences.avoid_ids, card.id)) {
    return "CardUuidMismatch";
  }
  if (load.slots >= card.slots) return "CardTimeSlicingExhausted";
  if (preferences.idle_cards_only && load.slots > 0) return "ExclusiveDeviceAllocateConflict";
  if (load.memory + request.MemoryOn(card) > card.memory) return "CardInsufficientMemory";
  return load.cus + request.CusOn(card) > card.cus ? "CardInsufficientCore" : nullptr;
}

// Takes the first `enough` cards that pass.
Choice Walk(const Candidates& order, const Request& request, const Preferences& preferences,
            size_t enough) {
  Choice choice;
  for (Candidate* const candidate : order) {
    const char* refusal = WhyUnusable(*candidate, preferences);
    if (refusal == nullptr && preferences.numa_bind && !choice.taken.empty() &&
        choice.taken.back()->card->numa_node != candidate->card->numa_node) {
      if (std::ssize(choice.taken) >= request.cards) break;
      choice.refusals["NumaNotFit"] += std::exchange(choice.taken, {}).size();
    }
    if (refusal == nullptr) refusal = WhyNoFit(*candidate, request, preferences);
    const auto is_linked = [&](const Candidate* taken) {
      return AreLinked(*taken->card, *candidate->card);
    };
    if (refusal == nullptr && preferences.link_bind &&
        !std::all_of(choice.taken.begin(), choice.taken.end(), is_linked)) {
      refusal = "GPULinkNotFit";
    }
    if (refusal != nullptr) {
      ++choice.refusals[refusal];
      continue;
    }
    choice.taken.push_back(candidate);
    if (choice.taken.size() == enough) break;
  }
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

Choice Choose(Candidates order, const Request& request, const Preferences& preferences) {
  const size_t wanted = request.cards;
  const size_t enough = preferences.topology_aware ? order.size() : wanted;
  Choice choice = Walk(order, request, preferences, enough);
  // The first card decides which others are linked, so each gets its turn.
  for (size_t turn = 1;
       preferences.link_bind && choice.taken.size() < wanted && turn < order.size(); ++turn) {
    std::rotate(order.begin(), order.end() - 1, order.end());
    if (Choice other = Walk(order, request, preferences, enough); other.taken.size() >= wanted)
      choice = std::move(other);
  }
  if (choice.taken.size() > wanted) choice.taken = Closest(choice.taken, wanted);
  return choice;
}

std::string Explain(Choice choice, size_t card_count) {
  if (!choice.taken.empty())
    choice.refusals["AllocatedCardsInsufficientRequest"] = choice.taken.size();
  std::vector<std::string> items;
  items.reserve(choice.refusals.size());
  for (const auto& [reason, count] : choice.refusals)
    items.push_back(fmt::format("{}/{} {}", count, card_count, reason));
  std::sort(items.begin(), items.end());
  return Join(items, ", ");
}

}  // namespace

StatusOr<NodeCards> ReadNodeCards(const Node& node) {
  NodeCards result{.cordoned = SplitList(TagValue(node.annotations, names::kCordonedCards))};
  if (const std::string* const registration = Find(node.annotations, names::kRegistration)) {
    ASSIGN_OR_RETURN(result.cards, DecodeCards(*registration));
  }
  for (Card& card : result.cards) {
    if (card.type.empty()) card.type = "AMD";
    if ((card.id + card.type).find_first_of(",:;") != std::string::npos) {
      card.healthy = false;  // a booking could not name it
    }
  }
  return result;
}

Placement Place(const Demand& demand, const NodeCards& node) {
  if (node.cards.empty()) return {.reason = "node unregistered"};
  const Preferences& preferences = demand.preferences;
  std::vector<Candidate> candidates;
  for (auto card = node.cards.rbegin(); card != node.cards.rend(); ++card) {
    if (ToLower(card->type).find("amd") == std::string::npos) continue;
    candidates.push_back({&*card, Contains(node.cordoned, card->id), LoadOn(node, *card)});
  }
  Candidates order;
  order.reserve(candidates.size());
  for (Candidate& candidate : candidates) order.push_back(&candidate);

  Booking booking;
  for (const auto& [role, request] : demand.containers) {
    std::vector<Share>& shares = booking.emplace_back();
    if (request.cards == 0) continue;
    if (std::ssize(order) < request.cards) {
      return {.reason = fmt::format("{}/{} NodeInsufficientDevice", order.size(), request.cards)};
    }
    for (Candidate* const candidate : order) {
      candidate->score = Score(candidate->load, CapacityOf(*candidate->card), preferences.weights);
    }
    std::stable_sort(order.begin(), order.end(), [&](const Candidate* a, const Candidate* b) {
      return TriedBefore(*a, *b, preferences);
    });
    const Choice choice = Choose(order, request, preferences);
    if (std::ssize(choice.taken) < request.cards) return {.reason = Explain(choice, order.size())};
    for (Candidate* const candidate : choice.taken) {
      const Card& card = *candidate->card;
      shares.push_back({card.id, card.type, request.MemoryOn(card), request.CusOn(card)});
      if (role != Role::kInit) candidate->load += {1, shares.back().memory, shares.back().cus};
    }
  }
  return {.booking = std::move(booking)};
}

float Fullness(const NodeCards& node) {
  Load load;
  Load capacity;
  for (const Card& card : node.cards) {
    load += LoadOn(node, card);
    capacity += CapacityOf(card);
  }
  return Score(load, capacity, {});
}

}  // namespace amvgpu
