// When an idle workload loses the protection of its quota.
#pragma once

#include "scheduler/cache/cache.h"

namespace amvgpu {

struct IdleVerdict {
  Idleness idleness = Idleness::kBusy;
  Time since = 0;
  Time times_out_at = 0;  // set if it is due a warning now
};

// A workload is idle while all of its GPU pods are. It times out only some time after its warning,
// so that its user can still save the work.
IdleVerdict DecideIdleness(const Cache& cache, const Workload& workload);

}  // namespace amvgpu
