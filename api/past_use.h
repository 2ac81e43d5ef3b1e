// The ConfigMap in which the leader keeps, for its successor, how much each queue has borrowed.
#pragma once

#include <map>
#include <string>

#include "api/cluster_objects.h"

namespace amvgpu {

inline constexpr const char* kPastUseName = "amvgpu-past-use";

struct PastUse {
  Time time = 0;  // up to which it is counted
  // By queue or cohort: the fraction of the lendable room that it has borrowed, as a mean in which
  // older use counts less.
  std::map<std::string, double> fractions;

  bool operator==(const PastUse&) const = default;
};

// The ConfigMap's data.
json::object EncodePastUse(const PastUse& use);
// What cannot be read counts as no use.
PastUse ReadPastUse(const json::value& config_map);

}  // namespace amvgpu
