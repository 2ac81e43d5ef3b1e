// The codes by which our programs tell each other why. Messages are for people, and may change.
#pragma once

#include <string_view>

#include "api/pod.h"
#include "base/status.h"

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
inline constexpr const char* kWaitingForVolume = "WaitingForVolume";
inline constexpr const char* kRoomIsReserved = "RoomIsReserved";
inline constexpr const char* kBackingOff = "BackingOff";
inline constexpr const char* kSuspended = "Suspended";
inline constexpr const char* kMisconfigured = "Misconfigured";

// Why the plugin refuses a pod, or does not start its container.
inline constexpr const char* kPodRefused = "PodRefused";  // for good, and beside the cause's code
inline constexpr const char* kNotBooked = "NotBooked";
inline constexpr const char* kInvalidBooking = "InvalidBooking";
inline constexpr const char* kNoRoomYet = "NoRoomYet";
inline constexpr const char* kGrantLost = "GrantLost";
inline constexpr const char* kRenumbered = "DevicesRenumbered";
inline constexpr const char* kCardFault = "CardFault";  // it is unhealthy, or gone

// Reasons of the coordinator's events on a pod that cannot start on its card.
inline constexpr const char* kStuck = "GPUPodStuck";
inline constexpr const char* kEvictedForFault = "GPUFaultEviction";

// Reasons of events on a pod that waits, or that its node refuses.
inline constexpr const char* kFilteringFailed = "FilteringFailed";
inline constexpr const char* kClaimMissing = "GPUClaimMissing";
inline constexpr const char* kClaimUnsupported = "GPUClaimUnsupported";
inline constexpr const char* kClaimNotAllocated = "GPUClaimNotAllocated";
inline constexpr const char* kAllocationRefused = "GPUAllocationRefused";

// Reasons of events on a pod for which others are stopped, and on one that is stopped.
inline constexpr const char* kPreempting = "Preempting";
inline constexpr const char* kPreempted = "Preempted";
inline constexpr const char* kTimeLimitExceeded = "TimeLimitExceeded";

// Reasons of events on a running pod whose slice changes.
inline constexpr const char* kResizeRefused = "GPUResizeRefused";
inline constexpr const char* kBurstReclaimed = "GPUBurstReclaimed";
inline constexpr const char* kEvictedForBurst = "GPUBurstEviction";
inline constexpr const char* kIdle = "GPUIdle";
inline constexpr const char* kMoved = "GPUMoved";
inline constexpr const char* kMoveRefused = "GPUMoveRefused";
}  // namespace reasons

// kubelet passes on only the text of a plugin's error, so that carries the code, as "[NoRoomYet]".
Status WithReason(const Status& status, const char* reason);

// Whether the text holds such an error. It also knows the words of 0.2.0, which had no codes.
bool HasReason(std::string_view text, std::string_view reason);

// Whether it has failed at kubelet's admission, which is final.
bool WasRejectedByKubelet(const Pod& pod);

}  // namespace amvgpu
