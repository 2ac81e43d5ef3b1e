// Which queue's head is decided on next.
#pragma once

#include <memory>
#include <tuple>

#include "api/settings.h"
#include "scheduler/cache/backfill_reservation.h"
#include "scheduler/cache/workload.h"

namespace amvgpu {

// A queue's first waiting workload, as it was when the queue got its turn.
struct QueueHead {
  const Queue* queue;  // null for the pods that no queue governs
  bool is_incomplete;
  QuotaPosition position;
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
    return std::tuple(!a.is_incomplete, a.position.borrowing_height, b.priority, a.created) <
           std::tuple(!b.is_incomplete, b.position.borrowing_height, a.priority, b.created);
  }
};

// Under fair sharing: among borrowers, the lower share goes first.
class QuotaThenShare final : public QueueOrder {
 public:
  bool Before(const QueueHead& a, const QueueHead& b) const override {
    return std::forward_as_tuple(!a.is_incomplete, a.position.borrows(), a.position.shares,
                                 b.priority, a.created) <
           std::forward_as_tuple(!b.is_incomplete, b.position.borrows(), b.position.shares,
                                 a.priority, b.created);
  }
};

inline std::unique_ptr<const QueueOrder> QueueOrderFor(const Settings& settings) {
  if (settings.fair_sharing) return std::make_unique<QuotaThenShare>();
  return std::make_unique<QuotaThenPriority>();
}

}  // namespace amvgpu
