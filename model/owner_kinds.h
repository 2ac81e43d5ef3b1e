// The owners that the coordinator reads.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/collections.h"

namespace amvgpu {

struct OwnerKind {
  enum class Suspend { kNever, kInSpec, kInRunPolicy };
  enum class Pods {
    kGang,      // under a queue they start together, and are pre-empted by suspending the owner
    kSeparate,  // they start one by one
    kIndirect,  // other owners make them, so this one only passes its options on
  };

  const char* kind;
  const char* api_version;
  Suspend suspend;
  Pods pods = Pods::kGang;

  bool can_be_suspended() const { return suspend != Suspend::kNever; }
  bool is_gang() const { return pods == Pods::kGang; }
};

inline constexpr auto kOwnerKinds = [] {
  using enum OwnerKind::Suspend;
  using enum OwnerKind::Pods;
  return std::to_array<OwnerKind>({
      {"Job", "batch/v1", kInSpec},
      {"JobSet", "jobset.x-k8s.io/v1alpha2", kInSpec},
      {"TrainJob", "trainer.kubeflow.org/v1alpha1", kInSpec},
      {"PyTorchJob", "kubeflow.org/v1", kInRunPolicy},
      {"TFJob", "kubeflow.org/v1", kInRunPolicy},
      {"JAXJob", "kubeflow.org/v1", kInRunPolicy},
      {"PaddleJob", "kubeflow.org/v1", kInRunPolicy},
      {"XGBoostJob", "kubeflow.org/v1", kInRunPolicy},
      {"MPIJob", "kubeflow.org/v2beta1", kInRunPolicy},
      {"RayJob", "ray.io/v1", kInSpec},
      {"RayCluster", "ray.io/v1", kInSpec},
      {"Deployment", "apps/v1", kNever, kSeparate},
      {"StatefulSet", "apps/v1", kNever, kSeparate},
      {"CronJob", "batch/v1", kNever, kIndirect},
      {"RayService", "ray.io/v1", kNever, kIndirect},
      {"LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", kNever, kIndirect},
      {"AppWrapper", "workload.codeflare.dev/v1beta2", kInSpec, kIndirect},
      {"SparkApplication", "sparkoperator.k8s.io/v1beta2", kInSpec, kIndirect},
  });
}();

inline const OwnerKind* FindOwnerKind(std::string_view kind) {
  return FindBy(kOwnerKinds, &OwnerKind::kind, kind);
}

inline bool IsGangKind(std::string_view kind) {
  const OwnerKind* const known = FindOwnerKind(kind);
  return known != nullptr && known->is_gang();
}

// The name under which we keep a kind. Other projects have kinds of the same names as those above,
// such as Volcano's Job.
inline std::string OwnerKindName(const std::string& kind, const std::string& api_version) {
  const OwnerKind* const known = FindOwnerKind(kind);
  return known == nullptr || api_version.empty() || api_version == known->api_version
             ? kind
             : kind + " of " + api_version;
}

}  // namespace amvgpu
