// What a pod costs its queue.
#pragma once

#include <array>
#include <vector>

#include "policy/book.h"
#include "policy/quota/queues.h"

namespace amvgpu {

class Cost {
 public:
  // Before placement: on the dearest of these kinds of card.
  static Cost Estimate(const Ask& ask, const std::vector<Card>& kinds);
  // After it. A card that its node no longer lists is charged by the pod's limits.
  static Cost Of(const Tenant& tenant);

  std::int64_t In(const Account& account) const;
  bool Touches(const Queue::Group& group) const;

 private:
  using GpuAmounts = std::array<std::int64_t, 5>;  // in the order of Measure

  explicit Cost(const Ask& ask) : ask_(&ask) {}
  void AddContainer(Role role, const GpuAmounts& amounts);

  const Ask* ask_;
  GpuAmounts lasting_{};
  GpuAmounts peak_{};
};

// Brings the charges of a tenant in line with its claim and its workload's queue.
void Recharge(Book& book, const Queues& queues, Tenant& tenant);

}  // namespace amvgpu
