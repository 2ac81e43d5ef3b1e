// Look-ups in containers, without <algorithm>'s and <ranges>' compile time.
#pragma once

namespace amvgpu {

template <typename Items, typename Value>
bool Contains(const Items& items, const Value& value) {
  for (const auto& item : items) {
    if (item == value) return true;
  }
  return false;
}

// The first item whose `member` equals `value`, or null.
template <typename Items, typename Member, typename Value>
auto FindBy(Items& items, Member member, const Value& value) -> decltype(&*items.begin()) {
  for (auto& item : items) {
    if (item.*member == value) return &item;
  }
  return nullptr;
}

// The first item that passes `test`, or null.
template <typename Items, typename Test>
auto FindIf(Items&& items, const Test& test) -> decltype(&*items.begin()) {
  for (auto& item : items) {
    if (test(item)) return &item;
  }
  return nullptr;
}

// A map's value for `key`, or null.
template <typename Map, typename Key>
auto Find(Map& map, const Key& key) -> decltype(&map.begin()->second) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace amvgpu
