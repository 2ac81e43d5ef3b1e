#include <unistd.h>

#include "base/files.h"
#include "base/installation.h"
#include "cmd/amvgpud/run.h"
#include "coordinator/cleanup/removal_check.h"
#include "daemon/deviceplugin/supervisor_link.h"
#include "daemon/inspect.h"
#include "daemon/plugin.h"
#include "daemon/pod_security.h"
#include "supervisor/protocol.h"

namespace amvgpu {
namespace {

// Returns only if it fails.
Status Become(const char* name, char** argv) {
  const std::string program = InstalledFile(name);
  execv(program.c_str(), argv);
  return SystemError("run", program);
}

// The coordinator is a program of its own, so that no node keeps the scheduler's code in memory,
// and no coordinator keeps gRPC's.
Status BecomeCoordinator(char** argv) { return Become("amvgpu-coordinator", argv); }

// It then runs this program again, with the same arguments.
Status BecomeSupervisor(char** argv) {
  std::string name = kSupervisorName;
  std::string own_program = RealPath("/proc/self/exe");
  std::vector<char*> arguments = {name.data(), own_program.data()};
  for (; *argv != nullptr; ++argv) arguments.push_back(*argv);
  arguments.push_back(nullptr);
  return Become(kSupervisorName, arguments.data());
}

Status Run(char** argv, const Command& command) {
  switch (command.kind) {
    case Command::Kind::kPlugin:
      if (command.plugin.wants_supervisor && !SupervisorLink::IsOffered())
        return BecomeSupervisor(argv);
      return RunPlugin(command.plugin, PrepareToWaitForStop());
    case Command::Kind::kCoordinator:
      return BecomeCoordinator(argv);
    case Command::Kind::kInspect:
      return Inspect(command.plugin, command.as_json);
    case Command::Kind::kCheckRemoval:
      return CheckRemoval(command.cleanup.kubeconfig);
    case Command::Kind::kCleanup:
      return CleanCluster(command.cleanup);
    case Command::Kind::kCleanupNode:
      return CleanNode(command.plugin.folders);
    case Command::Kind::kLabelNamespace:
      return AllowPrivilegedPods(command.cleanup.kubeconfig, command.cleanup.own_namespace);
    case Command::Kind::kPrint:
      break;  // RunCommand has done it
  }
  return OkStatus();
}

}  // namespace
}  // namespace amvgpu

int main(int argc, char** argv) {
  // Before anything is read, because --config may name a pipe. A failure is reported below.
  if (argc > 1 && argv[1] == std::string_view("coordinator"))
    amvgpu::BecomeCoordinator(argv).IgnoreError();
  return amvgpu::RunCommand(argc, argv, std::bind_front(amvgpu::Run, argv));
}
