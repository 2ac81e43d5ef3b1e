// Why a pod fits nowhere, in words.
#pragma once

#include <map>
#include <string>

#include "scheduler/fit/fit.h"

namespace amvgpu {

// By node name, for the nodes where it does not fit.
std::map<std::string, std::string> ReasonsByNode(const Simulation& simulation,
                                                 const Search& search);

Explanation ExplainNoRoom(const Simulation& simulation, const Search& search);

}  // namespace amvgpu
