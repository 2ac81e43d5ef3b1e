// Why a pod fits nowhere, in words.
#pragma once

#include <map>
#include <string>

#include "policy/fit.h"

namespace amvgpu {

// Reasons of the amvgpu.io/Admitted condition. docs/troubleshooting.md explains them.
namespace reasons {
inline constexpr const char* kAdmitted = "Admitted";
inline constexpr const char* kWaitingForCard = "WaitingForCard";
inline constexpr const char* kNoCardFits = "NoCardFits";
inline constexpr const char* kWaitingForQuota = "WaitingForQuota";
inline constexpr const char* kWaitingForVictims = "WaitingForPreemptedWorkloads";
inline constexpr const char* kExceedsMaxQuota = "ExceedsMaxQuota";
inline constexpr const char* kNoMatchingFlavor = "NoMatchingFlavor";
inline constexpr const char* kWaitingForGroup = "WaitingForGroup";
inline constexpr const char* kBackingOff = "BackingOff";
inline constexpr const char* kSuspended = "Suspended";
inline constexpr const char* kMisconfigured = "Misconfigured";
}  // namespace reasons

// By node name, for the nodes where it does not fit.
std::map<std::string, std::string> ReasonsByNode(const Book& book, const Search& search);

Explanation ExplainNoRoom(const Book& book, const Search& search);

}  // namespace amvgpu
