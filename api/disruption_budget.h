// A PodDisruptionBudget.
#pragma once

#include <cstdint>
#include <optional>

#include "api/selectors.h"
#include "base/json.h"

namespace amvgpu {

struct DisruptionBudget {
  // A number of pods, or a percentage of them.
  struct Size {
    std::int64_t count = 0;
    bool is_percentage = false;

    bool operator==(const Size&) const = default;
  };
  // As its controller has worked it out.
  struct Status {
    std::int64_t desired_healthy = 0;
    std::int64_t disruptions_allowed = 0;

    bool operator==(const Status&) const = default;
  };

  std::optional<Selector> selector;  // absent matches no pod
  std::optional<Size> min_available;
  std::optional<Size> max_unavailable;
  std::optional<Status> status;

  bool operator==(const DisruptionBudget&) const = default;

  // How many more pods may go, if `expected` match it and `healthy` of them run and stay.
  std::int64_t Allows(std::int64_t expected, std::int64_t healthy) const;
};

DisruptionBudget ReadDisruptionBudget(const json::value& object);

}  // namespace amvgpu
