// Runs one pod to its end, for its output.
#pragma once

#include "console/live/session.h"

namespace amvgpu::console {

struct ErrandReport {
  bool succeeded = false;
  std::string log;
  StringMap annotations;
};

// The pod is made in `ns` from this spec, and deleted afterwards. An error says why it never ran.
StatusOr<ErrandReport> RunHelperPod(Session& session, const std::string& ns, json::object spec,
                                    const StringMap& annotations = {});

}  // namespace amvgpu::console
