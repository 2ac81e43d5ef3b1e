#pragma once

#include <cstddef>
#include <cstdint>

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

struct Key {
  int space;
  std::uint64_t id;
  bool operator==(const Key&) const = default;
};

// A hash table with linear probing, in memory of its own. Not thread-safe. Starts as zero bytes.
template <typename Value>
class HashTable {
 public:
  // Null if the key is absent. Valid until the table next changes.
  Value* Find(const Key& key) const {
    Entry* const entry = count_ == 0 ? nullptr : &entries_[Locate(key)];
    return entry != nullptr && entry->is_used ? &entry->value : nullptr;
  }

  // The key must be absent. False if there is no memory for the table.
  bool Add(const Key& key, const Value& value) {
    if (count_ >= capacity_ / 2 && !Grow()) return false;
    entries_[Locate(key)] = {key, value, true};
    ++count_;
    return true;
  }

  // Removes and returns the value, which is all zeros if the key is absent.
  Value Take(const Key& key) {
    const size_t index = count_ == 0 ? 0 : Locate(key);
    if (count_ == 0 || !entries_[index].is_used) return {};
    const Value value = entries_[index].value;
    Erase(index);
    return value;
  }

  // Removes each entry for which `take(key, value)` returns true.
  template <typename Predicate>
  void TakeIf(const Predicate& take) {
    for (size_t i = 0; count_ > 0 && i < capacity_; ++i) {
      while (entries_[i].is_used && take(entries_[i].key, entries_[i].value)) Erase(i);
    }
  }

 private:
  struct Entry {
    Key key;
    Value value;
    bool is_used;
  };

  size_t Home(const Key& key) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    return ((key.id ^ static_cast<std::uint64_t>(key.space) << 48) * kGoldenRatio) >>
           __builtin_clzl(capacity_ - 1);
  }

  // The key's entry, or the empty one where it would go.
  size_t Locate(const Key& key) const {
    size_t index = Home(key);
    while (entries_[index].is_used && entries_[index].key != key)
      index = (index + 1) & (capacity_ - 1);
    return index;
  }

  // Moves later entries back into the hole, so that no search ends early.
  void Erase(size_t index) {
    const size_t mask = capacity_ - 1;
    for (size_t next = (index + 1) & mask; entries_[next].is_used; next = (next + 1) & mask) {
      const size_t distance_from_home = (next - Home(entries_[next].key)) & mask;
      if (distance_from_home < ((next - index) & mask)) continue;
      entries_[index] = entries_[next];
      index = next;
    }
    entries_[index].is_used = false;
    --count_;
  }

  bool Grow() {
    const size_t larger = capacity_ == 0 ? 512 : capacity_ * 2;
    auto* const grown = static_cast<Entry*>(MapPrivate(larger * sizeof(Entry)));
    if (grown == nullptr) return false;
    Entry* const old = entries_;
    const size_t old_capacity = capacity_;
    entries_ = grown;
    capacity_ = larger;
    for (size_t i = 0; i < old_capacity; ++i) {
      if (old[i].is_used) entries_[Locate(old[i].key)] = old[i];
    }
    Unmap(old, old_capacity * sizeof(Entry));
    return true;
  }

  Entry* entries_;
  size_t capacity_;  // a power of two
  size_t count_;
};

}  // namespace amvgpu::hook
