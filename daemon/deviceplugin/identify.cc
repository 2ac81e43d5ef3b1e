#include "daemon/deviceplugin/identify.h"

#include <algorithm>
#include <optional>

#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/request.h"

namespace amvgpu {
namespace {

// The pod's first container that still needs its Allocate.
std::optional<size_t> NextContainer(const Pod& pod, const KubeletPod& listed,
                                    const Checkpoint& checkpoint) {
  const auto is_done = [&](const std::string& container) {
    return std::any_of(checkpoint.begin(), checkpoint.end(), [&](const CheckpointEntry& entry) {
      return entry.pod_uid == pod.uid && entry.container == container &&
             entry.resource == names::kGpu;
    });
  };
  // kubelet lists names, not UIDs. Devices that are not this pod's mean an older pod of its name.
  if (!std::all_of(listed.containers_with_gpus.begin(), listed.containers_with_gpus.end(), is_done))
    return std::nullopt;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    if (WantsDevices(pod.containers[i]) && !is_done(pod.containers[i].name)) return i;
  }
  return std::nullopt;
}

}  // namespace

StatusOr<Identified> Identify(const std::vector<KubeletPod>& known_to_kubelet,
                              const Checkpoint& checkpoint, const std::vector<Pod>& pods) {
  std::vector<Identified> candidates;
  for (const Pod& pod : pods) {
    if (pod.finished() || pod.is_mirror || IsByClaim(pod)) continue;
    for (const KubeletPod& listed : known_to_kubelet) {
      const std::optional<size_t> container =
          listed.name == pod.name ? NextContainer(pod, listed, checkpoint) : std::nullopt;
      if (!container) continue;
      candidates.push_back({pod, *container});
      break;
    }
  }
  // A pod that was admitted before any plugin registered runs without its devices.
  const auto was_admitted = [](const Identified& candidate) {
    return candidate.pod.has_start_time;
  };
  if (!std::all_of(candidates.begin(), candidates.end(), was_admitted))
    std::erase_if(candidates, was_admitted);

  if (candidates.size() == 1) return std::move(candidates.front());
  if (candidates.empty()) {
    return Error(StatusCode::kNotFound,
                 "no pod on this node is waiting for GPUs; it was deleted, or it is a static pod, "
                 "which only exclusive mode serves");
  }
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const Identified& candidate : candidates) names.push_back(candidate.pod.name.Text());
  return Unavailable("cannot tell which pod kubelet is admitting: {}", Join(names, " or "));
}

bool IsBeyondDoubt(const Identified& identified, const std::vector<KubeletPod>& known_to_kubelet,
                   const Checkpoint& checkpoint, const std::vector<Pod>& pods,
                   const std::set<PodName>& all_names) {
  std::set<PodName> seen;
  for (const KubeletPod& listed : known_to_kubelet) {
    if (!seen.insert(listed.name).second || !all_names.contains(listed.name)) return false;
    const Pod* const pod = FindBy(pods, &Pod::name, listed.name);
    if (pod == nullptr || IsByClaim(*pod) || pod->uid == identified.pod.uid) continue;
    // Without devices, the name may be a newer pod's.
    if (listed.containers_with_gpus.empty() ||
        FindBy(checkpoint, &CheckpointEntry::pod_uid, pod->uid) == nullptr ||
        NextContainer(*pod, listed, checkpoint))
      return false;
  }
  return !identified.pod.has_start_time;
}

}  // namespace amvgpu
