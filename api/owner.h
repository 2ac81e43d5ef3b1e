// The objects that make pods.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/workload_options.h"
#include "base/json.h"
#include "model/object_key.h"
#include "model/owner_kinds.h"

namespace amvgpu {

// What ties a pod to a workload.
struct OwnerInfo {
  OwnerName owner;
  WorkloadOptions options;
  std::string group;
  std::int64_t group_size = 0;
  OwnerName top_owner;  // by a label, where the chain of owners leads through another pod

  auto operator<=>(const OwnerInfo&) const = default;
};

struct Owner {
  OwnerName parent;
  WorkloadOptions options;
  std::int64_t created = 0;  // as a Time
  std::int64_t pods = 0;     // that start together
  std::int64_t gpu_pods = 0;
  std::int64_t pods_done = 0;   // how many fewer a Job needs than at its start
  std::int64_t executed = 0;    // seconds, before we last suspended it
  bool is_sweep = false;        // a Job with more completions than pods at one time
  bool has_later_jobs = false;  // it makes some Jobs only once its other pods run
  bool suspended = false;
  bool suspended_by_us = false;
  bool awaits_queue = false;  // created suspended and with a queue's name, as Kueue's users do

  bool operator==(const Owner&) const = default;
};

OwnerInfo ReadOwnerInfo(const json::value& pod);
Owner ReadOwner(std::string_view kind, const json::value& object);

// The object's controller. For a Deployment's pod it is the Deployment, not the ReplicaSet between.
OwnerName ReadOwnerName(const json::value& object);

struct PodSet {
  std::string name;  // empty if it is the owner's only one
  std::int64_t count;
  const json::value* pod_template;  // within the owner
};

// The pods that the owner wants at one time; none for an unknown kind. `succeeded` counts a Job's
// pods that have succeeded. Its failed indexes are read from its status.
std::vector<PodSet> PodSetsOf(std::string_view kind, const json::value& owner,
                              std::int64_t succeeded);

bool IsSuspended(const json::value& owner);
bool HasEnded(const json::value& owner);

}  // namespace amvgpu
