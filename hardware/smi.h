// ROCm SMI. The library may be missing, hang or abort, so only a child process ever loads it.
#pragma once

#include <map>
#include <string>

#include "base/clock.h"
#include "base/status.h"

namespace amvgpu {

// The command line word that makes amvgpud run ReportSmiNames.
inline constexpr const char* kSmiHelperCommand = "smi-helper";

// Market names by render minor. Runs `program smi-helper library`, and kills it at the deadline.
StatusOr<std::map<int, std::string>> AskSmiForNames(const std::string& program,
                                                    const std::string& library, Deadline deadline);

// The child's side. Returns its exit status.
int ReportSmiNames(const std::string& library);

}  // namespace amvgpu
