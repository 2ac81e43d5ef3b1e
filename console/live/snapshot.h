// A cluster as the first step of a plan.
#pragma once

#include "console/live/session.h"
#include "console/manifests/manifests.h"

namespace amvgpu::console {

StatusOr<std::vector<Manifest>> TakeSnapshot(Session& session, const Settings& settings);

// What the scheduler reads beyond a view, as far as the user may list it: namespaces, owners,
// volumes, disruption budgets and Kueue's objects.
std::vector<Manifest> ListRules(Session& session, const Settings& settings);

}  // namespace amvgpu::console
