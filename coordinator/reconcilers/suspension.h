// Pre-empts a job by suspending it, which counts as no failure.
#pragma once

#include <string>

#include "api/owner.h"
#include "kube/events.h"

namespace amvgpu {

// Suspends the owner and marks it as ours to resume. One that is suspended already stays unmarked.
Status Suspend(kube::Client& client, kube::Events& events, const ObjectKey& owner,
               const std::string& why);

// Does nothing if a user has taken it over since.
Status Resume(kube::Client& client, const ObjectKey& owner);

}  // namespace amvgpu
