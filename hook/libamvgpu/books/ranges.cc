#include "hook/libamvgpu/books/ranges.h"

namespace amvgpu::hook {

bool RangeList::MakeRoom() {
  if (count_ + 2 <= capacity_) return true;
  const size_t larger = capacity_ == 0 ? 128 : capacity_ * 2;
  auto* const grown = static_cast<Range*>(MapPrivate(larger * sizeof(Range)));
  if (grown == nullptr) return false;
  for (size_t i = 0; i < count_; ++i) grown[i] = ranges_[i];
  Unmap(ranges_, capacity_ * sizeof(Range));
  ranges_ = grown;
  capacity_ = larger;
  return true;
}

std::uint64_t RangeList::PagesInPlace(const Range& range) const {
  std::uint64_t pages = 0;
  for (size_t i = 0; i < count_; ++i) {
    if (ranges_[i].gpu == range.gpu) pages += ranges_[i].Overlap(range);
  }
  return pages;
}

void RangeList::Add(const Range& range) {
  ranges_[count_] = range;
  Store(count_, count_ + 1);
}

}  // namespace amvgpu::hook
