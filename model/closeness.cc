#include "model/closeness.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

namespace amvgpu {
namespace {

constexpr size_t kMaxCardsForExactSearch = 16;

class Search {
 public:
  Search(const std::vector<const Device*>& devices, size_t count, size_t required, bool spread)
      : size_(devices.size()), count_(count), chosen_(required) {
    std::iota(chosen_.begin(), chosen_.end(), 0);
    for (const Device* a : devices) {
      for (const Device* b : devices)
        scores_.push_back(spread ? -Closeness(*a, *b) : Closeness(*a, *b));
    }
  }

  std::vector<size_t> Run() {
    if (size_ <= kMaxCardsForExactSearch || chosen_.size() == count_) {
      TryEverySubset(chosen_.size(), 0);
    } else {
      for (size_t seed = chosen_.size(); seed < size_; ++seed) GrowFrom(seed);
    }
    std::sort(best_.begin(), best_.end());
    return best_;
  }

 private:
  int Gain(size_t device) const {
    int gain = 0;
    for (const size_t other : chosen_) gain += scores_[device * size_ + other];
    return gain;
  }

  void Offer(int score) {
    if (best_score_ && score <= *best_score_) return;
    best_score_ = score;
    best_ = chosen_;
  }

  void TryEverySubset(size_t from, int score) {
    if (chosen_.size() == count_) return Offer(score);
    for (size_t device = from; device + count_ - chosen_.size() <= size_; ++device) {
      const int gain = Gain(device);
      chosen_.push_back(device);
      TryEverySubset(device + 1, score + gain);
      chosen_.pop_back();
    }
  }

  // Takes `seed`, and then always the card that gains the most.
  void GrowFrom(size_t seed) {
    constexpr int kTaken = std::numeric_limits<int>::min() / 2;
    const size_t required = chosen_.size();
    std::vector<int> gains(size_);
    for (size_t device = 0; device < size_; ++device)
      gains[device] = device < required ? kTaken : Gain(device);
    int score = 0;
    for (size_t next = seed; chosen_.size() < count_;
         next = std::max_element(gains.begin(), gains.end()) - gains.begin()) {
      score += std::exchange(gains[next], kTaken);
      chosen_.push_back(next);
      for (size_t device = 0; device < size_; ++device)
        gains[device] += scores_[next * size_ + device];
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

int Closeness(const Device& a, const Device& b) {
  const bool same_card = !a.address.empty() && a.address == b.address;
  const int link = same_card ? 8 : AreLinked(a, b) ? 4 : 0;
  return link + (a.numa_node == b.numa_node ? 1 : 0);
}

std::vector<size_t> ChooseByCloseness(const std::vector<const Device*>& devices, size_t count,
                                      size_t required, bool spread) {
  return Search(devices, count, required, spread).Run();
}

}  // namespace amvgpu
