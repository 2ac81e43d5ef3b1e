// What all Kubernetes objects have.
#pragma once

#include <string_view>

#include "base/json.h"

namespace amvgpu {

// Its status condition of this type, or null.
const json::value& FindCondition(const json::value& object, std::string_view type);

// Its controller's owner reference, or null.
const json::value& ControllerOf(const json::value& object);

}  // namespace amvgpu
