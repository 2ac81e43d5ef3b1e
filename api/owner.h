// The objects that make pods.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace amvgpu {

// Within a namespace.
struct OwnerName {
  std::string kind;
  std::string name;

  auto operator<=>(const OwnerName&) const = default;
};

struct ObjectKey {
  std::string kind;
  std::string ns;
  std::string name;

  auto operator<=>(const ObjectKey&) const = default;
};

// The owners that the coordinator reads.
struct OwnerKind {
  enum class Suspend { kNever, kInSpec, kInRunPolicy };

  const char* kind;
  const char* api_version;
  Suspend suspend;

  // Under a queue, the pods of such an owner start together.
  bool can_be_suspended() const { return suspend != Suspend::kNever; }
};

inline constexpr std::array kOwnerKinds = {
    OwnerKind{"Job", "batch/v1", OwnerKind::Suspend::kInSpec},
    OwnerKind{"JobSet", "jobset.x-k8s.io/v1alpha2", OwnerKind::Suspend::kInSpec},
    OwnerKind{"TrainJob", "trainer.kubeflow.org/v1alpha1", OwnerKind::Suspend::kInSpec},
    OwnerKind{"PyTorchJob", "kubeflow.org/v1", OwnerKind::Suspend::kInRunPolicy},
    OwnerKind{"TFJob", "kubeflow.org/v1", OwnerKind::Suspend::kInRunPolicy},
    OwnerKind{"MPIJob", "kubeflow.org/v2beta1", OwnerKind::Suspend::kInRunPolicy},
    OwnerKind{"RayJob", "ray.io/v1", OwnerKind::Suspend::kInSpec},
    OwnerKind{"RayCluster", "ray.io/v1", OwnerKind::Suspend::kInSpec},
    OwnerKind{"Deployment", "apps/v1", OwnerKind::Suspend::kNever},
    OwnerKind{"StatefulSet", "apps/v1", OwnerKind::Suspend::kNever}};

const OwnerKind* FindOwnerKind(std::string_view kind);

struct QueueLabels {
  std::string queue;
  std::string priority_class;

  auto operator<=>(const QueueLabels&) const = default;
};

// What ties a pod to a workload.
struct OwnerInfo {
  OwnerName owner;
  QueueLabels labels;
  std::string group;
  std::int64_t group_size = 0;

  auto operator<=>(const OwnerInfo&) const = default;
};

struct Owner {
  OwnerName parent;
  QueueLabels labels;
  std::int64_t created = 0;  // as a Time
  std::int64_t pods = 0;     // that start together
  std::int64_t gpu_pods = 0;
  std::int64_t pods_done = 0;   // how many fewer a Job needs than at its start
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
// pods that are done.
std::vector<PodSet> PodSetsOf(std::string_view kind, const json::value& owner,
                              std::int64_t succeeded);

bool IsSuspended(const json::value& owner);
bool HasEnded(const json::value& owner);

}  // namespace amvgpu
