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
// Saves them only if the file is missing or damaged, as the other plugin instance may know better.
Status RestoreFaults(const std::string& path, const std::string& boot_id,
                     const FaultRecords& records);

// Whether the file must outlive an uninstall. Without it, the counts that an operator has accepted
// would be a fault again, and a fault whose counter has been reset would be forgotten.
bool HoldsFaultHistory(const FaultRecords& records);
bool HoldsFaultHistory(const std::string& path);

}  // namespace amvgpu
