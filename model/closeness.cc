#include "model/closeness.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

namespace amvgpu {
namespace {

constexpr size_t kMostCardsForExactSearch = 16;

class Search {
 public:
  Search(const std::vector<const Card*>& cards, size_t count, size_t required, bool spread)
      : size_(cards.size()), count_(count), chosen_(required) {
    std::iota(chosen_.begin(), chosen_.end(), 0);
    for (const Card* a : cards) {
      for (const Card* b : cards)
        scores_.push_back(spread ? -Closeness(*a, *b) : Closeness(*a, *b));
    }
  }

  std::vector<size_t> Run() {
    if (size_ <= kMostCardsForExactSearch || chosen_.size() == count_) {
      TryEverySubset(chosen_.size(), 0);
    } else {
      for (size_t seed = chosen_.size(); seed < size_; ++seed) GrowFrom(seed);
    }
    std::sort(best_.begin(), best_.end());
    return best_;
  }

 private:
  int Gain(size_t card) const {
    int gain = 0;
    for (const size_t other : chosen_) gain += scores_[card * size_ + other];
    return gain;
  }

  void Offer(int score) {
    if (best_score_ && score <= *best_score_) return;
    best_score_ = score;
    best_ = chosen_;
  }

  void TryEverySubset(size_t from, int score) {
    if (chosen_.size() == count_) return Offer(score);
    for (size_t card = from; card + count_ - chosen_.size() <= size_; ++card) {
      const int gain = Gain(card);
      chosen_.push_back(card);
      TryEverySubset(card + 1, score + gain);
      chosen_.pop_back();
    }
  }

  // Takes `seed`, and then always the card that gains the most.
  void GrowFrom(size_t seed) {
    constexpr int kTaken = std::numeric_limits<int>::min() / 2;
    const size_t required = chosen_.size();
    std::vector<int> gains(size_);
    for (size_t card = 0; card < size_; ++card) gains[card] = card < required ? kTaken : Gain(card);
    int score = 0;
    for (size_t next = seed; chosen_.size() < count_;
         next = std::max_element(gains.begin(), gains.end()) - gains.begin()) {
      score += std::exchange(gains[next], kTaken);
      chosen_.push_back(next);
      for (size_t card = 0; card < size_; ++card) gains[card] += scores_[next * size_ + card];
    }
    Offer(score);
    chosen_.resize(required);
  }

  size_t size_;
  size_t count_;
  std::vector<int> scores_;
  std::vector<size_t> chosen_;
  std::vector<size_t> best_;
  std::optional<int> best_score_;
};

}  // namespace

int Closeness(const Card& a, const Card& b) {
  const bool same_card = !a.address.empty() && a.address == b.address;
  const int link = same_card ? 8 : AreLinked(a, b) ? 4 : 0;
  return link + (a.numa_node == b.numa_node ? 1 : 0);
}

std::vector<size_t> ChooseByCloseness(const std::vector<const Card*>& cards, size_t count,
                                      size_t required, bool spread) {
  return Search(cards, count, required, spread).Run();
}

}  // namespace amvgpu
