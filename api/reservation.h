// The value of amvgpu.io/hold: the room that the coordinator keeps for a pod until it is bound.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace amvgpu {

struct Reservation {
  std::string node;                  // empty if nothing is held
  std::string allocated;             // a booking
  std::vector<std::string> victims;  // UIDs of the pods that must stop first
  std::string queue;                 // the ClusterQueue that admitted it
  std::vector<std::string> flavors;
  std::vector<std::string>
      spared;  // nodes where a reservation came to nothing; it evicts there no more
  // It replaces a pod that was pre-empted for being idle, and pre-empts nobody before this time.
  std::int64_t yields_until = 0;
};

// An empty reservation is "".
std::string EncodeReservation(const Reservation& reservation);
StatusOr<Reservation> DecodeReservation(std::string_view text);

}  // namespace amvgpu
