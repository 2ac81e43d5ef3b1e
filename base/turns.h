#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace amvgpu {

// Spreads periodic work on many items over several rounds, so that a round's cost has a limit.
class Turns {
 public:
  explicit Turns(size_t most_in_a_round) : most_(most_in_a_round) {}

  // The items whose turn it is, going on after the last round's. If they are few, that is all.
  template <typename Item>
  std::vector<Item> Next(std::vector<Item> items) {
    if (items.size() <= most_) return items;
    next_ %= items.size();
    std::ranges::rotate(items, items.begin() + static_cast<std::ptrdiff_t>(next_));
    items.resize(most_);
    next_ += most_;
    return items;
  }

 private:
  size_t most_;
  size_t next_ = 0;
};

}  // namespace amvgpu
