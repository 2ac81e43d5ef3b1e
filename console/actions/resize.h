#pragma once

#include "api/resize.h"
#include "kube/client.h"

namespace amvgpu::console {

struct ResizeOrder {
  PodName pod;
  std::string container;  // may be empty if only one has a GPU
  WantedSize size;
  Deadline deadline;
};

// Returns once the container has the new size, and says which that is. After a refusal the pod is
// as it was. If the time runs out, the request stands.
StatusOr<std::string> ResizePod(kube::Client& client, const ResizeOrder& order);

}  // namespace amvgpu::console
