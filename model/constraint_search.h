// Places a pod whose constraints tie its devices to each other.
#pragma once

#include "model/placement.h"

namespace amvgpu {

// The first placement in the order of the pod's card policy that meets all constraints. The search
// backtracks, so it finds one if there is one, unless it reaches its limit on work; the fit error
// then says so. Call Place, which leads here.
Placement PlaceUnderConstraints(const GpuRequests& gpus, const NodeDevices& node,
                                const DeviceUsages& usages, const ResourceQuotaLimit& quota_left,
                                bool packs);

// Whether devices that were chosen earlier meet the constraint now.
bool MeetsConstraint(const DeviceConstraint& constraint, const NodeDevices& node,
                     const Allocations& allocations);

}  // namespace amvgpu
