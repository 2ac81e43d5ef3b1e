#include "daemon/deviceplugin/kubelet_start.h"

#include <algorithm>

namespace amvgpu {

bool HasFirstPodList(const std::vector<KubeletPod>& known, const PluginPlace& place) {
  return std::ranges::any_of(known, [&](const KubeletPod& pod) {
    // kubelet names a static pod after the node, and knows it without the API server.
    return pod.name.ns == place.ns && !pod.name.name.ends_with("-" + place.node);
  });
}

}  // namespace amvgpu
