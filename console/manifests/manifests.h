// Kubernetes objects from files, as people and tools write them.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/json.h"

namespace amvgpu::console {

inline constexpr std::array kClaimKinds = {"DeviceClass", "ResourceClaim", "ResourceClaimTemplate"};

struct Manifest {
  std::string kind;
  json::value object;
  std::string place;  // for messages: the file, the line and the object
};

inline std::string NameOf(const json::value& object) {
  return AsString(At(object, {"metadata", "name"}));
}
inline std::string NamespaceOf(const json::value& object) {
  return AsString(At(object, {"metadata", "namespace"}));
}

// Whether some part of it asks for AMD GPUs, by a limit or a request, whatever its kind.
bool MentionsGpus(const json::value& value);

// Opens Lists, and leaves out the kinds that have no bearing on a plan.
StatusOr<std::vector<Manifest>> ParseManifests(const std::string& file_name,
                                               const std::string& text,
                                               std::vector<std::string>& warnings);

// "-" is standard input.
StatusOr<std::vector<Manifest>> ReadManifests(const std::string& path,
                                              std::vector<std::string>& warnings);

}  // namespace amvgpu::console
