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
  static Cost Estimate(const PodRequirements& requirements, const std::vector<Device>& kinds);
  // After it. A card that its node no longer lists is charged by the pod's limits.
  static Cost Of(const PodInfo& tenant);

  std::int64_t In(const Account& account) const;
  bool Touches(const Queue::Group& group) const;

 private:
  using GpuAmounts = std::array<std::int64_t, 5>;  // in the order of Measure

  explicit Cost(const PodRequirements& requirements) : ask_(&requirements) {}
  void AddContainer(Role role, const GpuAmounts& amounts);

  const PodRequirements* ask_;
  GpuAmounts lasting_{};
  GpuAmounts peak_{};
};

// Brings the charges of a tenant in line with its claim and its workload's queue.
void Recharge(Book& book, const QuotaTree& queues, PodInfo& tenant);

}  // namespace amvgpu
