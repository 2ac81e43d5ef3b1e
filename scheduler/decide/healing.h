// What to do about the pods that cannot start on their cards.
#pragma once

#include <optional>

#include "scheduler/cache/cache.h"

namespace amvgpu {

struct Healing {
  enum class Action : std::uint8_t {
    kTell,  // its fault may still pass, or no controller would replace it
    kEvictPod,
    kEvictWorkload,  // with the rest of its gang, if it has one
  };

  Action action;
  Fault fault;
};

// Nothing if the pod is not stuck, is leaving anyway, or nobody can tell at present.
std::optional<Healing> DecideHealing(const Cache& cache, const PodInfo& pod);

}  // namespace amvgpu
