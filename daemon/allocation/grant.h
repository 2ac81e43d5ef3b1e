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

  MiB ceiling;  // the most that it may be resized or burst to, if its pod names one
  bool may_burst = false;
  // Beyond `memory`: what it may be holding, and the part of that which it may keep and take.
  MiB burst;
  MiB burst_allowed;
  // While it bursts: what it must leave of the device beside all bookings, such as the memory of
  // processes outside pods.
  MiB kept_from_bursts;
  // The smaller size that a resize tries. The rest stays the container's until that has succeeded.
  std::optional<MiB> trial_memory;
  std::optional<CuSet> trial_cus;

  bool operator==(const DeviceGrant&) const = default;

  // What no other pod may be given.
  MiB most_held() const { return memory + burst; }
  // What the hook is told.
  MiB limit() const { return trial_memory.value_or(memory) + burst_allowed; }
  const CuSet& mask() const { return trial_cus ? *trial_cus : cus; }
};

struct ContainerGrant {
  std::string name;
  Role role = Role::kApp;
  bool whole = false;  // all of each card, so it gets no hook and no mask
  std::vector<DeviceGrant> cards;
  bool preloads_hook = false;  // every container that uses it names the hook in its own `env`

  bool operator==(const ContainerGrant&) const = default;
  // Whether it can be resized, or burst.
  bool is_elastic() const { return !whole && role != Role::kInit; }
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

  // The last resize that has ended here, and why it has failed if it has.
  std::int64_t resize_revision = 0;
  std::string resize_refusal;

  bool operator==(const Grant&) const = default;
  // Whether its hook follows a limits file that changes.
  bool has_live_limits() const { return limits_version >= 2; }
};

// JSON, with a format version.
std::string EncodeGrant(const Grant& grant);
StatusOr<Grant> DecodeGrant(std::string_view text);

// Pod UIDs, container names and hook names become parts of paths.
bool IsSafeName(std::string_view name);

}  // namespace amvgpu
