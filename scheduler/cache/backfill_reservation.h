#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scheduler/cache/node_info.h"

namespace amvgpu {

// How a waiting workload stands towards its quota, for comparing it with others.
struct QuotaPosition {
  int borrowing_height = 0;   // 0 within its queue's quota, 1 within its cohort's, and so on
  std::vector<float> shares;  // under fair sharing, with the workload: from the root's child down

  bool borrows() const { return borrowing_height > 0; }
};

// Room that is kept, as it frees, for a workload that smaller ones have passed for too long. It is
// not booked: it counts only in the decisions about workloads with a lesser right.
struct BackfillReservation {
  struct Piece {
    const NodeInfo* node;
    std::shared_ptr<const PodRequirements> requirements;
    Footprint footprint;
    std::shared_ptr<const PodRequirements> ensured;  // without what its Project has no quota for
  };

  const Workload* workload;
  QuotaPosition position;
  bool exceeds_quota = false;  // it would borrow even if its queue used nothing else
  std::vector<Piece> pieces;   // none while it is quota that the workload lacks
  std::vector<Charge> needs;
  ScopedUse use;                         // of its namespace's ResourceQuotas
  std::vector<std::string> holders;      // UIDs of the pods that were in its way when it was made
  std::vector<std::string> own_holders;  // those of them in its own namespace
  Time made_at = 0;
};

}  // namespace amvgpu
