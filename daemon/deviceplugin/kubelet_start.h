// A kubelet that starts still counts ended pods' slots as used, until it has admitted its first
// list of pods. So it may reject a pod in that list although the node has room, and none should be
// bound before it has that list.
#pragma once

#include <string>
#include <vector>

#include "daemon/deviceplugin/records.h"

namespace amvgpu {

// Where the plugin's own pod is.
struct PluginPlace {
  std::string node;
  std::string ns;
};

// Whether kubelet has that list, going by the pods that it knows. The plugin's own is in it.
bool HasFirstPodList(const std::vector<KubeletPod>& known, const PluginPlace& place);

}  // namespace amvgpu
