// Chooses cards that talk to each other fast.
#pragma once

#include <cstddef>
#include <vector>

#include "model/device.h"

namespace amvgpu {

// HAMi's 4 for an XGMI link and 1 for a shared NUMA node. Partitions of one card get 8 for the
// link.
int Closeness(const Device& a, const Device& b);

// The positions of `count` of the cards, rising, with the highest sum of closeness over all pairs;
// with `spread`, the lowest. The first `required` cards are always taken, and earlier cards win
// ties. Exact up to 16 cards, and greedy above. `count` must not pass the number of cards.
std::vector<size_t> ChooseByCloseness(const std::vector<const Device*>& devices, size_t count,
                                      size_t required = 0, bool spread = false);

}  // namespace amvgpu
