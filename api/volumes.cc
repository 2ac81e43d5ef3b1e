#include "api/volumes.h"

namespace amvgpu {

std::vector<std::string> ReadVolumeClaims(const json::value& pod) {
  std::vector<std::string> claims;
  for (const json::value& volume : AsArray(At(pod, {"spec", "volumes"}))) {
    if (const json::value& claim = At(volume, {"persistentVolumeClaim", "claimName"});
        claim.is_string())
      claims.push_back(AsString(claim));
    if (At(volume, {"ephemeral"}).is_object())
      claims.push_back(AsString(At(pod, {"metadata", "name"})) + "-" +
                       AsString(At(volume, {"name"})));
  }
  return claims;
}

VolumeClaim ReadVolumeClaim(const json::value& object) {
  const bool is_pending =
      At(object, {"status", "phase"}) == "Pending" &&
      At(object, {"metadata", "annotations", "pv.kubernetes.io/bind-completed"}).is_null();
  return {is_pending ? "" : AsString(At(object, {"spec", "volumeName"})),
          AsString(At(object, {"spec", "storageClassName"}))};
}

NodeTerms ReadVolumeAffinity(const json::value& object) {
  return ReadNodeTerms(At(object, {"spec", "nodeAffinity", "required"}));
}

bool WaitsForConsumer(const json::value& storage_class) {
  return At(storage_class, {"volumeBindingMode"}) == "WaitForFirstConsumer";
}

}  // namespace amvgpu
