// Which queue's head is decided on next.
#pragma once

#include <tuple>

#include "scheduler/cache/workload.h"

namespace amvgpu {

// A queue's first waiting workload, as it was when the queue got its turn.
struct QueueHead {
  const Queue* queue;  // null for the pods that no queue governs
  bool started;
  bool borrows;
  std::int64_t priority;
  EventTime created;
};

class QueueOrder {
 public:
  virtual ~QueueOrder() = default;

  // A strict weak order.
  virtual bool Before(const QueueHead& a, const QueueHead& b) const = 0;
};

// Kueue's: the rest of a started gang, then who stays within its quota, then by priority and age.
class QuotaThenPriority final : public QueueOrder {
 public:
  bool Before(const QueueHead& a, const QueueHead& b) const override {
    return std::tuple(!a.started, a.borrows, b.priority, a.created) <
           std::tuple(!b.started, b.borrows, a.priority, b.created);
  }
};

}  // namespace amvgpu
