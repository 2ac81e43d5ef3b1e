#pragma once

#include <set>

#include "policy/tenant.h"

namespace amvgpu {

// The rest of a gang that has started goes first, then the higher priority, then the older.
inline bool GoesBefore(const Workload& a, const Workload& b) {
  if (a.started != b.started) return a.started;
  return a.priority != b.priority ? a.priority > b.priority : a.created < b.created;
}

// Waiting workloads in order. One that was tried in vain is set aside until there is new room.
// What GoesBefore reads must not change while it is in a line.
class PendingQueue {
 public:
  void Add(Workload& workload) { due_.insert(&workload); }

  void Remove(Workload& workload) {
    due_.erase(&workload);
    aside_.erase(&workload);
  }

  void SetAside(Workload& workload) { aside_.insert(due_.extract(&workload)); }
  void RetryAll() { due_.merge(aside_); }

  Workload* head() const { return due_.empty() ? nullptr : *due_.begin(); }

 private:
  struct Order {
    bool operator()(const Workload* a, const Workload* b) const {
      return GoesBefore(*a, *b) || (!GoesBefore(*b, *a) && std::less()(a, b));
    }
  };

  std::set<Workload*, Order> due_;
  std::set<Workload*, Order> aside_;
};

}  // namespace amvgpu
