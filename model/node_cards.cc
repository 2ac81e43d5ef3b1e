#include "model/node_cards.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "model/names.h"
#include "model/profile.h"

namespace amvgpu {
namespace {

int PartsOf(const Card& card, const std::vector<Card>& cards) {
  constexpr int kUsualDies = 8;
  if (const int fixed = PartitionsIn(card.mode); fixed > 0) return fixed;
  // One for each compute die: 8, or on an MI300A 6. Some may not be listed.
  const auto listed = std::count_if(cards.begin(), cards.end(),
                                    [&](const Card& it) { return it.address == card.address; });
  return card.address.empty() || listed >= kUsualDies - 1 || listed == 1 ? kUsualDies
                                                                         : static_cast<int>(listed);
}

}  // namespace

StatusOr<NodeCards> ReadNodeCards(const Node& node) {
  NodeCards result;
  const std::vector<std::string> cordoned =
      SplitList(TagValue(node.annotations, names::kCordonedCards));
  const std::string* const registration = Find(node.annotations, names::kRegistration);
  if (registration == nullptr) return result;
  ASSIGN_OR_RETURN(std::vector<Card> cards, DecodeCards(*registration));
  result.cards.reserve(cards.size());
  for (Card& card : cards) {
    if (card.type.empty()) card.type = "AMD";
    if (ToLower(card.type).find("amd") == std::string::npos) {
      result.has_foreign_cards = true;
      continue;
    }
    // A booking could not name it.
    if ((card.id + card.type).find_first_of(",:;") != std::string::npos ||
        FindBy(result.cards, &Card::id, card.id) != nullptr)
      card.healthy = false;
    if (IsListed(card, cordoned)) result.cordoned.push_back(card.id);
    result.cards.push_back(std::move(card));
  }
  for (Card& card : result.cards) card.parts = PartsOf(card, result.cards);
  return result;
}

}  // namespace amvgpu
