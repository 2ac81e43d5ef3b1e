// The driver keeps an area for each compute queue, in which it saves the queue's running waves.
#pragma once

#include <optional>

#include "console/views/cluster_view.h"

namespace amvgpu::console {

// For one queue, whatever its mask. Nothing if the device's gfx target is not known.
std::optional<MiB> SaveAreaOn(const Device& device);

// A container that was killed for lack of host memory, of which its save areas take a part.
struct SaveAreaKill {
  std::string container;
  std::string device_type;
  std::optional<MiB> per_queue;  // on the one of its devices where it is largest
};

std::optional<SaveAreaKill> FindSaveAreaKill(const ClusterView& cluster, const PodView& pod);

}  // namespace amvgpu::console
