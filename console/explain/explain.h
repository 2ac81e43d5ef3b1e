// One plain answer to why a pod waits or has failed, or what it has.
#pragma once

#include "console/explain/remedies.h"
#include "console/manifests/manifests.h"
#include "console/views/cluster_view.h"

namespace amvgpu::console {

// What is known of the subject beyond the view.
struct ExplainInputs {
  ObjectKey subject;                          // a pod, or an owner
  std::optional<PodView> pod;                 // absent if it is gone, or was never made
  std::map<std::string, json::value> owners;  // by kind
  std::vector<EventView> events;              // the oldest first
  // Why its owners could not create the rest of its group; the oldest first.
  std::vector<EventView> failed_creations;
  json::value kueue_workload;   // null if there is none, or it is hidden
  std::vector<Manifest> rules;  // see ListRules; needed only for a pod that lacks room
};

struct Answer {
  std::string state;
  std::string text;
  std::vector<Fix> fixes;
  std::vector<std::string> details;
  std::vector<PodName> holders;
  bool names_fault = false;  // of its card, in `text`
};

// Whether the subject is an owner that is suspended and has not ended.
bool IsSuspendedOwner(const ExplainInputs& inputs);
bool HasKueuesGate(const PodView& pod);

// The subject and the pod. For an owner, these are the ones at or below it that best show what is
// wrong.
ExplainInputs SubjectOf(const ClusterView& cluster, const ObjectKey& asked);

// kNotFound if there is no trace of the subject. For a pod that lacks room, this takes long.
StatusOr<Answer> Explain(const ClusterView& cluster, const ExplainInputs& inputs);

// Adds the slices of the pod and of the holders. `cluster` may be newer than the answer.
json::value ExplainView(const ClusterView& cluster, const ExplainInputs& inputs, Answer answer);

}  // namespace amvgpu::console
