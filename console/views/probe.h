// Plans the pod that tests a node's limits, and makes a report of what it prints.
#pragma once

#include "console/views/doctor.h"

namespace amvgpu::console {

struct ProbePlan {
  static constexpr MiB kMemory{1024};
  static constexpr Percent kCores{25};

  std::string own_image;  // has amvgpu-probe
  Device card;            // one with room, so that the pod pre-empts nobody
  MiB beyond_cap;         // 0 where no dmem cap applies
  std::string no_cap;     // why
  std::string machine;    // for a bug report
  json::object facts;     // the same and more, for its JSON
};

// An error says why the node cannot be probed now.
StatusOr<ProbePlan> PlanProbe(const ClusterView& cluster, const std::string& node);

// `log` is amvgpu-probe's, and `annotations` are its pod's.
Findings JudgeProbe(const ProbePlan& plan, const std::string& log, const StringMap& annotations);

}  // namespace amvgpu::console
