// When each slice last computed, and the most memory that it has held.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "api/cluster_objects.h"
#include "daemon/allocation/holders.h"
#include "hardware/gpu_processes.h"

namespace amvgpu {

struct SliceKey {
  std::string pod_uid;
  std::string container;
  std::string device;  // its id

  auto operator<=>(const SliceKey&) const = default;
};

struct SliceActivity {
  Time observed_since = 0;
  Time active_at = 0;           // when it was last seen computing, or nobody could tell
  std::optional<int> busy_cus;  // at the last look; nothing if the driver gives no figure
  Bytes used;
  Bytes peak;

  bool operator==(const SliceActivity&) const = default;
};

struct Activities {
  Time looked_at = 0;
  std::map<SliceKey, SliceActivity> slices;
};

struct ActivitySample {
  Time now;
  const ContainerShares& shares;
  const std::vector<GpuProcess>& processes;          // with their `busy_cus`
  std::map<std::string, std::int64_t> busy_percent;  // of the cards that state it, by PCI address
};

// A sample can miss short kernels. So a slice also counts as active when its memory changes, and
// when its card is busy though no slice is seen to be.
Activities NextActivities(const Activities& before, const ActivitySample& sample);

// Since when none of the pod's slices has computed. Nothing if that is not known of them all.
std::optional<Time> IdleSince(const Activities& activities, const std::string& pod_uid);

// JSON, with a format version. What cannot be read is as if nothing had been observed.
std::string EncodeActivities(const Activities& activities);
Activities DecodeActivities(std::string_view text);

}  // namespace amvgpu
