// Pre-empts a job by suspending it, which counts as no failure.
#pragma once

#include <string>

#include "api/cluster_objects.h"
#include "api/owner.h"
#include "kube/events.h"

namespace amvgpu {

// Suspends the owner and with `to_resume` marks it as ours to resume. One that is suspended already
// stays unmarked. `why` is for its event. It keeps how much of its time limit it has used.
Status Suspend(kube::Client& client, kube::Events& events, const ObjectKey& owner,
               const Condition& why, bool to_resume, std::int64_t executed_seconds);

// Does nothing if a user has taken it over since.
Status Resume(kube::Client& client, const ObjectKey& owner);

}  // namespace amvgpu
