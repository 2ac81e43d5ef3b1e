#pragma once

#include <set>

#include "scheduler/cache/workload.h"

namespace amvgpu {

// Within one queue: the rest of a gang that has started, then the higher priority, then the older.
inline bool GoesBefore(const Workload& a, const Workload& b) {
  if (a.is_incomplete != b.is_incomplete) return a.is_incomplete;
  return a.priority != b.priority ? a.priority > b.priority : a.created < b.created;
}

// One queue's waiting workloads, in order. One that was tried in vain is set aside until there is
// new room. What GoesBefore reads must not change while it is in here.
class PendingQueue {
 public:
  void Add(const Workload& workload) { active_.insert(&workload); }

  void Remove(const Workload& workload) {
    active_.erase(&workload);
    unschedulable_.erase(&workload);
  }

  void SetAside(const Workload& workload) { unschedulable_.insert(active_.extract(&workload)); }
  void RetryAll() { active_.merge(unschedulable_); }

  const Workload* head() const { return active_.empty() ? nullptr : *active_.begin(); }

 private:
  struct Order {
    bool operator()(const Workload* a, const Workload* b) const {
      return GoesBefore(*a, *b) || (!GoesBefore(*b, *a) && std::less()(a, b));
    }
  };

  std::set<const Workload*, Order> active_;
  std::set<const Workload*, Order> unschedulable_;
};

}  // namespace amvgpu
