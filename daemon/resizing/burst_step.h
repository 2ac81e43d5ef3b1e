// Hands each device's unbooked memory to the slices that burst, and takes it back, one step at a
// time. Memory passes from one to another only after the first has acknowledged its lower limit and
// holds no more. So together they never have more than is unbooked, unless a booking has come.
#pragma once

#include "daemon/allocation/holders.h"
#include "daemon/resizing/readings.h"

namespace amvgpu {

struct BurstFacts {
  const Inventory& inventory;
  const std::vector<Pod>& pods;
  const Holders& holders;
  const NodeReading& reading;
  MiB headroom;  // that the dmem cap allows each pod beyond its limit
};

// Whether it has any memory beyond its booking.
bool IsBursting(const Grant& grant);

// Changes the grants of the pods that `facts.reading` has. Returns, by UID, those that keep memory
// which they must give up, each with a sentence that says how much.
StringMap StepBursts(Grants& grants, const BurstFacts& facts);

}  // namespace amvgpu
