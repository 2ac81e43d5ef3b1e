#pragma once

#include <optional>
#include <set>
#include <string>

#include "api/cluster_objects.h"

namespace amvgpu {

// Pod UIDs, each to be looked at once its time has come.
class DelayingQueue {
 public:
  void Add(const std::string& uid, Time at) { entries_.emplace(at, uid); }

  std::optional<Time> next_time() const {
    return entries_.empty() ? std::nullopt : std::optional(entries_.begin()->first);
  }

  std::optional<std::string> TakeDue(Time now) {
    if (entries_.empty() || entries_.begin()->first > now) return std::nullopt;
    return std::move(entries_.extract(entries_.begin()).value().second);
  }

  template <typename Test>
  void RemoveIf(const Test& test) {
    std::erase_if(entries_, [&](const auto& entry) { return test(entry.second); });
  }

 private:
  std::set<std::pair<Time, std::string>> entries_;
};

}  // namespace amvgpu
