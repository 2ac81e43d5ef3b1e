// What a pod costs its queue.
#pragma once

#include <array>
#include <vector>

#include "scheduler/cache/node_info.h"
#include "scheduler/quota/tree.h"

namespace amvgpu {

class Cost {
 public:
  // Before placement: on the dearest of these kinds of device.
  static Cost Estimate(const PodRequirements& requirements, const std::vector<Device>& kinds);
  // After it. A device that its node no longer lists is charged by the pod's limits.
  static Cost Of(const PodInfo& pod, bool init_done);

  std::int64_t In(const Account& account) const;
  bool has_gpus() const { return requirements_->wants_devices(); }
  bool Touches(const Queue::Group& group) const;

 private:
  // In the order of Measure, from kSlots on.
  struct GpuAmounts : std::array<std::int64_t, 5> {
    GpuAmounts& operator+=(const GpuAmounts& more);
    void RaiseTo(const GpuAmounts& floor);
  };

  Cost(const PodRequirements& requirements, const GpuAmounts& gpus)
      : requirements_(&requirements), gpus_(gpus) {}
  static GpuAmounts OnOneDevice(const Request& request, const Device& device, MiB memory, Cus cus);

  const PodRequirements* requirements_;
  GpuAmounts gpus_;
};

// None without a node or a queue.
std::vector<Charge> ChargesOf(const PodInfo& pod, const QuotaTree& quotas);

}  // namespace amvgpu
