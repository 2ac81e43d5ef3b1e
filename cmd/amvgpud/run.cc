#include "cmd/amvgpud/run.h"

#include <fmt/core.h>
#include <malloc.h>

#include <csignal>
#include <cstdio>

namespace amvgpu {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

// With an arena for each thread, and large blocks on the heap, freed memory would stay resident.
void KeepHeapSmall() {
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

int Fail(const Status& status, int exit_status) {
  fmt::print(stderr, "amvgpud: {}\n", Message(status));
  return exit_status;
}

}  // namespace

int RunCommand(int argc, char** argv, const std::function<Status(const Command&)>& run) {
  const StatusOr<Command> command = ParseCommandLine({argv + 1, argv + argc});
  if (!command.ok()) return Fail(command.status(), kBadUsage);
  if (command->kind == Command::Kind::kPrint) {
    fmt::print("{}", command->text);
    return 0;
  }
  KeepHeapSmall();
  log::SetLevel(command->log_level);
  const Status status = run(*command);
  return status.ok() ? 0 : Fail(status, kFailed);
}

std::function<void()> PrepareToWaitForStop() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return [signals] {
    // What a burst of pods has freed in the middle of the heap would stay resident for good.
    constexpr timespec kBetweenTrims{.tv_sec = 30};
    while (sigtimedwait(&signals, nullptr, &kBetweenTrims) < 0) malloc_trim(0);
    log::Info("stopping");
  };
}

}  // namespace amvgpu
