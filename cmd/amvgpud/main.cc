#include <fmt/core.h>
#include <malloc.h>

#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include "cmd/amvgpud/command_line.h"
#include "coordinator/cleanup/removal_check.h"
#include "coordinator/coordinator.h"
#include "daemon/inspect.h"
#include "daemon/plugin.h"
#include "daemon/pod_security.h"
#include "hardware/smi/helper.h"

namespace amvgpu {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

// Call before any thread starts, so that they all inherit the blocked signals.
std::function<void()> PrepareToWaitForStop() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return [signals] {
    int signal = 0;
    sigwait(&signals, &signal);
    log::Info("stopping");
  };
}

// With an arena for each thread, and large blocks on the heap, freed memory would stay resident.
void KeepHeapSmall() {
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

Status Run(const Command& command) {
  KeepHeapSmall();
  log::SetLevel(command.log_level);
  switch (command.kind) {
    case Command::Kind::kPlugin:
      return RunPlugin(command.plugin, PrepareToWaitForStop());
    case Command::Kind::kCoordinator:
      return RunCoordinator(command.coordinator, PrepareToWaitForStop());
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
      fmt::print("{}", command.text);
  }
  return OkStatus();
}

int Fail(const Status& status, int exit_status) {
  fmt::print(stderr, "amvgpud: {}\n", Message(status));
  return exit_status;
}

}  // namespace
}  // namespace amvgpu

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() >= 2 && arguments[0] == amvgpu::kSmiHelperCommand)
    return amvgpu::RunSmiHelper({arguments.begin() + 1, arguments.end()});
  const auto command = amvgpu::ParseCommandLine(arguments);
  if (!command.ok()) return amvgpu::Fail(command.status(), amvgpu::kBadUsage);
  const amvgpu::Status status = amvgpu::Run(*command);
  return status.ok() ? 0 : amvgpu::Fail(status, amvgpu::kFailed);
}
