// Who has how much of which GPU model now, in a Project's unit. Usage is this, summed over time.
#pragma once

#include <map>

#include "api/usage.h"
#include "scheduler/cache/cache.h"

namespace amvgpu {

UsageKey UsageKeyOf(const Cache& cache, const std::string& ns, const std::string& model = "");

// It is added up node by node, so that the cache may change in between.
class BookedShares {
 public:
  void Add(const Cache& cache, const NodeInfo& node);

  // What accrues if these shares last for so long.
  UsageRows Over(Time duration) const;

 private:
  struct Shares {
    double booked = 0;
    double borrowed = 0;
    double idle = 0;
  };
  // As in a Project's quota, the larger of the two counts.
  struct Sums {
    Shares memory;
    Shares compute;
  };

  std::map<UsageKey, Sums> sums_;
};

}  // namespace amvgpu
