#pragma once

#include <array>
#include <string_view>

#include "base/collections.h"

namespace amvgpu {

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

inline const OwnerKind* FindOwnerKind(std::string_view kind) {
  return FindBy(kOwnerKinds, &OwnerKind::kind, kind);
}

}  // namespace amvgpu
