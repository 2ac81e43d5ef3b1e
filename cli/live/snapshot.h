// A cluster as the first step of a plan.
#pragma once

#include "cli/live/session.h"
#include "cli/manifests/manifests.h"

namespace amvgpu::cli {

StatusOr<std::vector<Manifest>> TakeSnapshot(Session& session, bool with_kueue);

}  // namespace amvgpu::cli
