// The CDI specs by which the runtime gives containers their slices: one file for each claim id.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "daemon/allocation/checkpoint.h"

namespace amvgpu {

// One for each of a grant's containers, in their order.
struct CdiDevice {
  Setup setup;
  json::array hooks;
};

// Such as "amvgpu.io/slice=<claim id>-0".
std::string ClaimCdiId(const std::string& claim_id, size_t slice);

std::string EncodeClaimSpec(const std::string& claim_id, const std::vector<CdiDevice>& devices);

// Returns whether the file was missing or different.
StatusOr<bool> WriteClaimSpec(const std::string& folder, const std::string& claim_id,
                              const std::string& spec);

// It touches no other program's specs.
Status RemoveClaimSpecsExcept(const std::string& folder, const std::set<std::string>& claim_ids);

}  // namespace amvgpu
