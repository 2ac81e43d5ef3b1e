#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "base/status.h"
#include "coordinator/cleanup/cluster.h"
#include "coordinator/options.h"
#include "daemon/cleanup/node.h"
#include "daemon/options.h"

namespace amvgpu {

struct Command {
  enum class Kind {
    kPrint,
    kPlugin,
    kInspect,
    kCoordinator,
    kCheckRemoval,
    kCleanup,
    kCleanupNode,
    kLabelNamespace
  };

  Kind kind = Kind::kPrint;
  std::string text;  // for kPrint: the help or the version
  PluginOptions plugin;
  CoordinatorOptions coordinator;
  CleanupOptions cleanup;
  bool as_json = false;
  log::Level log_level = log::Level::kInfo;
};

// A flag beats the environment, which beats the config file. `arguments` follow the program's name.
StatusOr<Command> ParseCommandLine(const std::vector<std::string>& arguments);

}  // namespace amvgpu
