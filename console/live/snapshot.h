// A cluster as the first step of a plan.
#pragma once

#include "console/live/session.h"
#include "console/manifests/manifests.h"

namespace amvgpu::console {

StatusOr<std::vector<Manifest>> TakeSnapshot(Session& session, const Settings& settings);

}  // namespace amvgpu::console
