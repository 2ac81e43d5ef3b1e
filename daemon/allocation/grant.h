// What the node has promised a pod.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/allocation.h"
#include "model/cu_set.h"
#include "model/object_key.h"

namespace amvgpu {

struct DeviceGrant {
  std::string id;
  MiB memory;
  Cus booked;
  CuSet cus;  // empty if the container shares all CUs and owns none

  bool operator==(const DeviceGrant&) const = default;
};

struct ContainerGrant {
  std::string name;
  Role role = Role::kApp;
  bool whole = false;  // all of each card, so it gets no hook and no mask
  std::vector<DeviceGrant> cards;
  bool preloads_hook = false;  // every container that uses it names the hook in its own `env`

  bool operator==(const ContainerGrant&) const = default;
};

// All of a pod's containers are decided at its first Allocate or NodePrepareResources.
struct Grant {
  std::string pod_uid;
  PodName pod;
  std::int64_t sequence = 0;  // when room is short, the lower number goes first
  bool started = false;       // room has been found for it
  bool shares_cus = false;    // its booking fits, but rounding left no whole unit free
  std::string placed_here;    // the booking annotation, if the node chose the cards itself
  std::string hook;           // the file name of its hook's version
  std::vector<ContainerGrant> containers;

  // Set only if DRA delivers it: see ClaimIdOf. Grants with the same one are copies that count
  // once.
  std::string claim_id;
  bool skips_preload_list = false;  // so that its CDI spec can be restored without the pod

  // Unset in a grant of 0.2.0, which set the variables. A new grant gets the node's setting.
  std::optional<bool> visible_devices_env;
  bool save_areas_in_vram = false;
  int limits_version = 1;  // the newest format of the limits file that its hook reads

  bool operator==(const Grant&) const = default;
};

// JSON, with a format version.
std::string EncodeGrant(const Grant& grant);
StatusOr<Grant> DecodeGrant(std::string_view text);

// Pod UIDs, container names and hook names become parts of paths.
bool IsSafeName(std::string_view name);

}  // namespace amvgpu
