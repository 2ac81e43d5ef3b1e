#include "scheduler/cache/volumes.h"

#include <fmt/format.h>

#include "api/reasons.h"

namespace amvgpu {
namespace {

const VolumeClaim* FindClaim(const Cache& cache, const PodInfo& pod, const std::string& name) {
  return Find(cache.catalog().volume_claims, ObjectKey{"PersistentVolumeClaim", pod.name.ns, name});
}

}  // namespace

std::vector<const NodeTerms*> VolumeAffinitiesOf(const Cache& cache, const PodInfo& pod) {
  std::vector<const NodeTerms*> affinities;
  if (!pod.scheduling && !pod.volume_claims) return affinities;
  for (const std::string& name :
       pod.scheduling ? pod.scheduling->volume_claims : *pod.volume_claims) {
    const VolumeClaim* const claim = FindClaim(cache, pod, name);
    const NodeTerms* const terms =
        claim == nullptr ? nullptr : Find(cache.catalog().volumes, claim->volume);
    if (terms != nullptr && !terms->empty()) affinities.push_back(terms);
  }
  return affinities;
}

std::optional<Condition> WhyVolumeIsLate(const Cache& cache, const PodInfo& pod) {
  if (cache.settings().is_plan) return std::nullopt;  // no controller binds claims there
  for (const std::string& name : pod.scheduling->volume_claims) {
    const VolumeClaim* const claim = FindClaim(cache, pod, name);
    const bool* const waits_for_pod =
        claim == nullptr ? nullptr : Find(cache.catalog().waits_for_consumer, claim->storage_class);
    if (waits_for_pod != nullptr && *waits_for_pod && claim->volume.empty()) continue;
    if (claim == nullptr || !cache.catalog().volumes.contains(claim->volume))
      return Condition{
          reasons::kWaitingForVolume,
          fmt::format("Its PersistentVolumeClaim {} {}.", name,
                      claim == nullptr ? "does not exist" : "is not bound to a volume yet")};
  }
  return std::nullopt;
}

}  // namespace amvgpu
