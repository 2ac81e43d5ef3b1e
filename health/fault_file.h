// health.json in the state folder: lasting faults, and the counts that operators have accepted.
#pragma once

#include <map>
#include <string>

#include "health/judge.h"

namespace amvgpu {

// By the card's serial number, so that a replacement starts afresh; without one, by its address.
using FaultRecords = std::map<std::string, FaultRecord>;

// A file that cannot be read is set aside: the counters bring back most of what it held.
FaultRecords LoadFaults(const std::string& path, const std::string& boot_id);
Status SaveFaults(const std::string& path, const std::string& boot_id, const FaultRecords& records);

}  // namespace amvgpu
