// How slices that burst divide a device's unbooked memory. All amounts are beyond their bookings.
#pragma once

#include <vector>

#include "model/units.h"

namespace amvgpu {

struct Burster {
  MiB held;
  MiB most;     // by its own ceiling and its quotas
  MiB allowed;  // so far
};

// Equal parts of `total`, where what one does not want goes to the others.
std::vector<MiB> DivideEqually(MiB total, const std::vector<MiB>& wanted);

// What each may hold from now on; together never more than `unbooked`. Each keeps what it holds,
// and the rest is divided equally. If there is not enough for that, the largest give way first.
std::vector<MiB> DivideUnbooked(MiB unbooked, const std::vector<Burster>& bursters);

}  // namespace amvgpu
