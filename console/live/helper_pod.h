// Runs one pod to its end, for its output.
#pragma once

#include "console/live/session.h"

namespace amvgpu::console {

struct HelperPodReport {
  bool succeeded = false;
  std::string log;
  StringMap annotations;
};

// The pod is made in `ns` from this spec, and deleted afterwards. An error says why it never ran.
StatusOr<HelperPodReport> RunHelperPod(Session& session, const std::string& ns, json::object spec,
                                       const StringMap& annotations = {});

}  // namespace amvgpu::console
