#pragma once

#include <string>

#include "base/json.h"
#include "scheduler/decide/mutation.h"

namespace amvgpu {

// The JSON patch that makes the changes to `object`, and adds the hook to the LD_PRELOAD of its
// sliced containers. `admitted` is the pod with the changes.
// `unique` is text that no other pod gets, for the names of its claims.
json::array ToJsonPatch(const PodMutation& mutation, const json::value& object, const Pod& admitted,
                        const std::string& unique);

// Applying a bare pod's manifest again would undo changes of ToJsonPatch, which the API server
// refuses. This patch keeps them in `object`.
json::array KeepChangesPatch(const json::value& object, const json::value& stored);

// The JSON patch that sets the annotations of any object.
json::array AnnotationsPatch(const StringMap& annotations, const json::value& object);

}  // namespace amvgpu
