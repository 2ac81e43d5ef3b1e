#pragma once

#include <cstddef>
#include <cstdint>

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

// Pages `first` up to, but not including, `end`.
struct Range {
  std::uint64_t first;
  std::uint64_t end;
  int gpu;  // index into the slices

  std::uint64_t Overlap(const Range& other) const {
    const std::uint64_t from = first > other.first ? first : other.first;
    const std::uint64_t to = end < other.end ? end : other.end;
    return from < to ? to - from : 0;
  }
};

// The managed memory that this process has moved to GPUs. The ranges never overlap. Only IsEmpty
// is thread-safe. Starts as zero bytes.
class RangeList {
 public:
  bool IsEmpty() const { return Load(count_) == 0; }

  // Must succeed before each Cut, and before each Cut and Add together.
  bool MakeRoom();

  // How many of `range`'s pages are on its GPU already.
  std::uint64_t PagesInPlace(const Range& range) const;

  // Forgets the pages of `cut`, and calls `removed(gpu, pages)` for each piece.
  template <typename Callback>
  void Cut(const Range& cut, const Callback& removed) {
    for (size_t i = count_; i-- > 0;) {
      const Range old = ranges_[i];
      if (old.Overlap(cut) == 0) continue;
      removed(old.gpu, old.Overlap(cut));
      if (old.first < cut.first) Add({old.first, cut.first, old.gpu});
      if (cut.end < old.end) Add({cut.end, old.end, old.gpu});
      ranges_[i] = ranges_[count_ - 1];
      Store(count_, count_ - 1);
    }
  }

  void Add(const Range& range);

  // The first range that `matches`; an empty one if there is none.
  template <typename Predicate>
  Range Find(const Predicate& matches) const {
    for (size_t i = 0; i < count_; ++i) {
      if (matches(ranges_[i])) return ranges_[i];
    }
    return {};
  }

 private:
  Range* ranges_;
  size_t capacity_;
  size_t count_;
};

}  // namespace amvgpu::hook
