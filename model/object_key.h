// The names of Kubernetes' objects.
#pragma once

#include <map>
#include <string>

#include "base/collections.h"

namespace amvgpu {

struct PodName {
  std::string ns;
  std::string name;

  auto operator<=>(const PodName&) const = default;
  std::string Text() const { return ns + "/" + name; }
};

// Within a namespace.
struct OwnerName {
  std::string kind;
  std::string name;

  auto operator<=>(const OwnerName&) const = default;
};

struct ObjectKey {
  std::string kind;
  std::string ns;
  std::string name;

  auto operator<=>(const ObjectKey&) const = default;
};

using StringMap = std::map<std::string, std::string>;

// "" if absent.
inline const std::string& ValueOf(const StringMap& map, const std::string& key) {
  static const std::string absent;
  const std::string* const value = Find(map, key);
  return value == nullptr ? absent : *value;
}

}  // namespace amvgpu
