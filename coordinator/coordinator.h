#pragma once

#include <functional>
#include <string>

#include "base/status.h"

namespace amvgpu {

struct CoordinatorOptions {
  std::string kubeconfig;
  std::string scheduler_name = "amvgpu";
  std::string extender_address = "127.0.0.1:9396";
  std::string probe_address = ":9395";
  std::string webhook_address = ":9443";
  std::string certificate_file;
  std::string key_file;
};

// Serves the webhook and the extender until `wait` returns.
Status RunCoordinator(const CoordinatorOptions& options, const std::function<void()>& wait);

}  // namespace amvgpu
