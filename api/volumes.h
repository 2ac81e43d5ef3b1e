// What ties a pod to nodes through its volumes.
#pragma once

#include <string>
#include <vector>

#include "api/selectors.h"
#include "base/json.h"

namespace amvgpu {

// A PersistentVolumeClaim.
struct VolumeClaim {
  std::string volume;  // empty until it is bound
  std::string storage_class;

  bool operator==(const VolumeClaim&) const = default;
};

// The names of the claims that a pod mounts.
std::vector<std::string> ReadVolumeClaims(const json::value& pod);
VolumeClaim ReadVolumeClaim(const json::value& object);
// The nodes that can reach a PersistentVolume.
NodeTerms ReadVolumeAffinity(const json::value& object);
// Whether a StorageClass binds a claim only once a pod has been given a node.
bool WaitsForConsumer(const json::value& storage_class);

}  // namespace amvgpu
