// The ResourceSlices that describe this node's devices. Our coordinator does not read them: they
// are for people, Kueue and autoscalers.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/pod.h"
#include "base/json.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

using ResourceSlices = std::map<std::string, json::value>;  // by name

struct SliceWrites {
  std::vector<json::value> creations;
  std::vector<json::value> replacements;
  std::vector<std::string> removals;  // names

  bool empty() const { return creations.empty() && replacements.empty() && removals.empty(); }
};

// What turns `present`, the node's slices of our driver's name, into those for `inventory`. Fields
// that the API server drops for a feature gate cause no write. Another driver's slices stay.
SliceWrites PlanSliceWrites(const Node& node, const Inventory& inventory,
                            const ResourceSlices& present);

}  // namespace amvgpu
