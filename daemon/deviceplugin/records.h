// What kubelet knows of its pods, and of the slots that it has given them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/names.h"
#include "api/pod.h"
#include "base/clock.h"
#include "base/status.h"
#include "daemon/deviceplugin/allocator.h"

namespace amvgpu {

// From the pod-resources service, which lists a pod from just before its admission.
struct KubeletPod {
  PodName name;
  std::vector<std::string> containers_with_gpus;                 // never plain init containers
  std::map<std::string, std::vector<std::int64_t>> pinned_cpus;  // by container
};

// Rate-limited by kubelet: retry on failure.
StatusOr<std::vector<KubeletPod>> ListKubeletPods(const std::string& kubelet_dir,
                                                  Deadline deadline);

// Only the entries for amd.com/gpu and its mixed names. No file means no entries.
StatusOr<Checkpoint> ReadCheckpoint(const std::string& kubelet_dir);

struct KubeletRecords {
  std::vector<KubeletPod> known;
  Checkpoint checkpoint;
};
using SharedRecords = std::shared_ptr<const KubeletRecords>;

// The entries that hold exactly these slots. An init container hands its own on. And kubelet can
// give a slot to two pods, if it forgets an ended pod in the middle of an Allocate.
StatusOr<Checkpoint> EntriesOf(Checkpoint entries, const SlotIds& slots);

}  // namespace amvgpu
