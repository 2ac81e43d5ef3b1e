// probe STEP...: an ordinary ROCm program that takes the given steps and prints a line for each.
// A step is NAME or NAME=NUMBER; sizes are in MiB. With no step it lists them.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "tests/probe/steps.h"

namespace amvgpu::probe {
namespace {

// Keeps what it has until it is told to stop, also as process 1 of a container.
std::string Hold(size_t /*unused*/) {
  std::signal(SIGTERM, [](int) { _exit(0); });
  std::puts("hold: ok");
  while (true) pause();
}

// Goes on with the next step once the file /tmp/go-N exists.
std::string Await(size_t number) {
  std::signal(SIGTERM, [](int) { _exit(0); });
  std::printf("awaiting %zu\n", number);
  const std::string path = "/tmp/go-" + std::to_string(number);
  while (access(path.c_str(), F_OK) != 0) usleep(20'000);
  return "ok";
}

// Leaves behind an idle child, as a data loader's worker is.
std::string Fork(size_t /*unused*/) {
  const pid_t child = fork();
  if (child != 0) return std::to_string(child);
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  while (true) pause();
}

std::string Exec(size_t /*unused*/) {
  execl("/proc/self/exe", "probe", "info", nullptr);
  return "failed";
}

// Closes every descriptor but the standard ones and the runtime's own devices.
std::string CloseOthers(size_t /*unused*/) {
  for (int fd = STDERR_FILENO + 1; fd < 1024; ++fd) {
    struct stat file{};
    if (fstat(fd, &file) == 0 && !S_ISCHR(file.st_mode)) close(fd);
  }
  return "ok";
}

Steps AllSteps() {
  Steps steps = {{"hold", Hold},
                 {"await", Await},
                 {"fork", Fork},
                 {"exec", Exec},
                 {"close-others", CloseOthers}};
  steps.merge(HipSteps());
  steps.merge(BelowHipSteps());
  return steps;
}

}  // namespace
}  // namespace amvgpu::probe

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const amvgpu::probe::Steps steps = amvgpu::probe::AllSteps();
  if (argc == 1) {
    for (const auto& [name, step] : steps) std::puts(name.c_str());
  }
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const size_t equals = word.find('=');
    const auto step = steps.find(word.substr(0, equals));
    if (step == steps.end()) {
      std::fprintf(stderr, "probe: unknown step %s; run probe alone for the list\n", argv[i]);
      return 2;
    }
    const size_t number =
        equals == std::string::npos ? 0 : std::strtoull(argv[i] + equals + 1, nullptr, 10);
    std::printf("%s: %s\n", argv[i], step->second(number).c_str());
  }
  return 0;
}
