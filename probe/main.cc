// Runs in the pod of `kubectl amvgpu doctor --probe`. It only reports;
// console/views/probe_checks.cc judges. A tool of another release may read the report, so lines and
// parts keep their meaning.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "probe/queue_tracer.h"
#include "probe/report.h"
#include "probe/trials.h"

namespace probe {
namespace {

struct Trial {
  const char* part;
  void (*run)(const Sizes&);
  bool is_traced = false;
  bool is_essential = false;  // if it fails, the image does not suit the card
};

// Managed memory is last, because it takes host memory, for which the pod may be killed.
constexpr std::array kTrials = {Trial{"machine", ReportMachine},
                                Trial{"slice", TrySlice, /*is_traced=*/true, /*is_essential=*/true},
                                Trial{"drm", AskDrm},
                                Trial{"sysfs", AskSysfs},
                                Trial{"mount", AskSysfsWithoutLibc},
                                Trial{"async", FillAsyncPool},
                                Trial{"vmm", FillVirtualMemory},
                                Trial{"gem", FillGem},
                                Trial{"export", FillExported},
                                Trial{"grid", TryCooperativeLaunch},
                                Trial{"timing", TimeKernel},
                                Trial{"narrow", TimeKernelOnFewerCus, /*is_traced=*/true},
                                Trial{"cap", TryCap},
                                Trial{"managed", FillManaged}};

// In a child, so that its memory is freed, and a crash or a hang costs only its own result.
bool RunTrial(const Trial& trial, const Sizes& sizes) {
  constexpr unsigned kSeconds = 120;
  const auto run = [&] {
    alarm(kSeconds);
    try {
      trial.run(sizes);
      return 0;
    } catch (const std::exception& obstacle) {
      Say("error", obstacle.what());
      return 1;
    }
  };
  Say("part", trial.part);
  int status = 0;
  if (trial.is_traced) {
    status = TraceQueues(run);
  } else if (const pid_t child = fork(); child == 0) {
    _exit(run());
  } else if (child < 0 || waitpid(child, &status, 0) < 0) {
    Say("error", "the probe cannot start a process");
    return false;
  }
  if (WIFSIGNALED(status))
    Say("error", WTERMSIG(status) == SIGALRM
                     ? "the trial did not end within " + std::to_string(kSeconds) + " seconds"
                     : "the trial was killed by signal " + std::to_string(WTERMSIG(status)));
  return status == 0;
}

int CopySelf(const std::string& path) {
  std::error_code error;
  std::filesystem::copy_file("/proc/self/exe", path, error);
  if (error) Say("error", error.message());
  return error ? 1 : 0;
}

int ShowUsage() {
  std::fputs("usage: amvgpu-probe copy FILE | slice LIMIT_MIB BEYOND_CAP_MIB [PART...]\nparts:",
             stderr);
  for (const Trial& trial : kTrials) std::fprintf(stderr, " %s", trial.part);
  std::fputs("\n", stderr);
  return 2;
}

int Run(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "copy") return CopySelf(words[1]);
  const auto is_number = [](const std::string& word) {
    return !word.empty() && word.size() < 10 &&
           word.find_first_not_of("0123456789") == std::string::npos;
  };
  if (words.size() < 3 || words[0] != "slice" || !is_number(words[1]) || !is_number(words[2]))
    return ShowUsage();

  std::vector<Trial> trials;
  for (size_t i = 3; i < words.size(); ++i) {
    const auto* const trial = std::ranges::find(kTrials, words[i], &Trial::part);
    if (trial == kTrials.end()) return ShowUsage();
    trials.push_back(*trial);
  }
  if (trials.empty()) trials.assign(kTrials.begin(), kTrials.end());

  unsetenv("HSA_CU_MASK");  // so that a mask can only be the hook's
  const Sizes sizes{std::stoull(words[1]), std::stoull(words[2])};
  for (const Trial& trial : trials) {
    if (!RunTrial(trial, sizes) && trial.is_essential) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace probe

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return probe::Run({argv + 1, argv + argc});
}
