// Which cards of a node a pod gets. The rules and the reasons are HAMi's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/booking.h"
#include "model/card.h"
#include "model/demand.h"

namespace amvgpu {

// A node's cards and what is booked on them.
struct NodeCards {
  std::vector<Card> cards;
  std::vector<std::string> cordoned;
  Loads loads;
};

// The cards that the node's annotations offer, with nothing booked.
StatusOr<NodeCards> ReadNodeCards(const Node& node);

struct Placement {
  std::optional<Booking> booking;  // one list for each container
  std::string reason;              // without a booking: such as "1/2 CardInsufficientMemory"
};

Placement Place(const Demand& demand, const NodeCards& node);

// How full the node is, from 0 to 30.
float Fullness(const NodeCards& node);

}  // namespace amvgpu
