// amvgpu-cdi-hook CGROUP_ROOT LINE...: an OCI createRuntime hook that writes each LINE to the
// container's dmem.max. The runtime gives the container's state on standard input.
//
// It always exits with 0, and in time, because anything else fails the container's start. The
// container then runs under its pod's cap. So a child does the work, and may crash or hang.
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>
#include <string_view>

#include "hook/cdi/container_cap.h"

namespace {

constexpr int kPatienceMs = 2000;

void Say(int file, std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(file, text.data(), text.size());
}

void Complain(std::string_view problem) {
  Say(STDERR_FILENO, "amvgpu-cdi-hook: the container has only its pod's dmem cap: ");
  Say(STDERR_FILENO, problem);
  Say(STDERR_FILENO, "\n");
}

}  // namespace

int main(int count, char** arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  if (count < 3) {
    Complain("usage: amvgpu-cdi-hook CGROUP_ROOT 'REGION BYTES'... <STATE");
    return 0;
  }
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) {
    Complain("cannot start a process");
    return 0;
  }
  if (child == 0) {
    // The runtime waits until nobody has these open.
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    Say(ends[1],
        amvgpu::cdi::CapContainer(STDIN_FILENO, arguments[1], {arguments + 2, arguments + count}));
    _exit(0);
  }
  close(ends[1]);
  pollfd answer{.fd = ends[0], .events = POLLIN};
  std::array<char, 1024> problem{};
  if (poll(&answer, 1, kPatienceMs) <= 0) {
    kill(child, SIGKILL);
    Complain("the time ran out");
  } else if (const ssize_t size = read(ends[0], problem.data(), problem.size()); size > 0) {
    Complain({problem.data(), static_cast<size_t>(size)});
  }
  return 0;
}
