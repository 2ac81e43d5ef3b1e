// Checks of a cluster before and after installing, each with its fix.
#pragma once

#include <boost/json/object.hpp>

#include "console/views/cluster_view.h"
#include "console/views/quota_webhook.h"

namespace amvgpu::console {

struct Finding {
  enum class Result { kOk, kSkipped, kWarning, kProblem };

  Result result;
  std::string check;
  std::string message;
  std::string fix;
  std::vector<std::string> nodes;
  json::object details;  // further keys for its JSON
};
using Findings = std::vector<Finding>;

// What had to be asked of the cluster, beyond the view.
struct DoctorInputs {
  // The DeviceClass gpu.amd.com. Ours has the chart's labels.
  enum class DraClass { kHidden, kMissing, kOurs, kForeign };

  std::string node;            // if set, the only one to check
  std::string server_version;  // such as "v1.34.3"
  DraClass dra_class = DraClass::kHidden;
  // The scheduler that a dry run of a GPU pod was given.
  StatusOr<std::string> trial_scheduler;
  std::string ns;  // where that dry run was made
  std::optional<QuotaWebhook> quota_webhook;
  std::vector<std::string> privileged_projects;  // whose members may run privileged pods
};

Findings Diagnose(const ClusterView& cluster, const DoctorInputs& inputs);

// Findings that differ only in their nodes become one.
json::value DoctorView(const Findings& findings);

}  // namespace amvgpu::console
