// What the functions of this folder return. They read a constant cache, and only Apply acts on
// these.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "scheduler/cache/backfill_reservation.h"
#include "scheduler/cache/node_info.h"

namespace amvgpu {

struct PodPlacement {
  const PodInfo* pod;
  const NodeInfo* node;
  Allocations allocations;
  std::optional<FlavorAssignment> flavors;  // under a ClusterQueue
};

// Where a moved pod's replacement goes.
struct NewPlace {
  const NodeInfo* node;
  Allocations allocations;
};

struct Victim {
  const Workload* workload;
  Condition why;
  bool breaks_budget = false;
  std::optional<NewPlace> moves_to;
};

// Reserve room for these pods of one workload, and evict the victims.
struct Admit {
  std::vector<PodPlacement> placements;
  std::vector<Victim> victims;
  const PodInfo* replaced = nullptr;  // the ended member whose room is taken over
};

// The workload goes on waiting.
struct Wait {
  const Workload* workload;
  std::shared_ptr<const Explanation> why;
  // Room or quota is lacking. Equal pods then get the same answer, and a StrictFIFO queue is
  // blocked.
  bool lacks_room = false;
  std::vector<Charge> withheld;       // from borrowers, meanwhile
  Time until = 0;                     // if it backs off
  const PodInfo* replaced = nullptr;  // the ended member whose room was of no use
  std::optional<BackfillReservation> backfill;
  Time retry_at = 0;  // when it will have waited long enough for such a reservation
};

// kube-scheduler is about to bind the pod there.
struct Assume {
  PodPlacement placement;
};

// kube-scheduler evicts these pods itself, for CPU or memory. Reserve the devices meanwhile.
struct Nominate {
  PodPlacement placement;
  std::vector<std::string> victims;  // UIDs
};

using Decision = std::variant<Admit, Wait, Assume, Nominate>;

}  // namespace amvgpu
