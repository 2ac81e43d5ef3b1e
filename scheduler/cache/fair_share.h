// Fair sharing, by Kueue's rules: a queue's or cohort's share is the largest fraction that it
// borrows of any lendable resource, divided by its weight. The lower share is served first.
#pragma once

#include <vector>

#include "scheduler/cache/cache.h"

namespace amvgpu {

struct FairShare {
  float present = 0;
  float with_past = 0;  // the same without a half-life
};

// Of the node at `height` above `queue`, with `more` added to the queue's use. Amounts in `more`
// may be negative.
FairShare FairShareOf(const Cache& cache, const QuotaUsage& usage, const Queue& queue, int height,
                      const std::vector<Charge>& more = {});

// The cache's past use, counted up to its present time.
PastUse PastUseUntilNow(const Cache& cache);

}  // namespace amvgpu
