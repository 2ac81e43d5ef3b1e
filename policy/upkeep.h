// What happens to the snapshot as the lead and time pass.
#pragma once

#include "policy/cluster.h"

namespace amvgpu {

// Call when everything has been listed afresh.
void StartLeading(Cluster& cluster);

// Ends what has timed out. Call about once a second while leading.
void Tick(Cluster& cluster);

// Frees the memory of what nothing refers to. Call now and then.
void Sweep(Cluster& cluster);

}  // namespace amvgpu
