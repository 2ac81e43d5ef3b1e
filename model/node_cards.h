#pragma once

#include <string>
#include <vector>

#include "model/card.h"
#include "model/pod.h"

namespace amvgpu {

struct NodeCards {
  std::vector<Card> cards;
  std::vector<std::string> cordoned;
  bool has_foreign_cards = false;  // registered, but not of an AMD type

  bool operator==(const NodeCards&) const = default;
};

// The cards that the node's annotations offer.
StatusOr<NodeCards> ReadNodeCards(const Node& node);

}  // namespace amvgpu
