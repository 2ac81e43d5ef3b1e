// The mutating admission webhook: AdmissionReview in, AdmissionReview out.
#pragma once

#include <string>

#include "model/json.h"

namespace amvgpu {

json::value Review(const json::value& review, const std::string& scheduler);

}  // namespace amvgpu
