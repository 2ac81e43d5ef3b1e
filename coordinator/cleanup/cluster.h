// What is left to do in the cluster once the chart's objects are deleted.
#pragma once

#include <string>

#include "base/status.h"

namespace amvgpu {

struct CleanupOptions {
  std::string kubeconfig;
  std::string own_namespace = "amvgpu-system";
  std::string release = "amvgpu";
  std::string lease_name;
  std::string node_pod;  // JSON: the pod that runs CleanNode, less its node
};

// Waits for the release's pods to end, and then takes our marks off pods, their owners and nodes.
// Running pods keep their bookings, which HAMi or a new amvgpu can go on with.
Status CleanCluster(const CleanupOptions& options);

}  // namespace amvgpu
