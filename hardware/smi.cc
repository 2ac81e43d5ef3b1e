#include "hardware/smi.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

// The child reports here, as the library prints to standard output.
constexpr int kReportFd = 3;
constexpr size_t kLongestReport = 64 << 10;

StatusOr<pid_t> Spawn(const std::string& program, const std::string& library,
                      const Descriptor& report) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, report.get(), kReportFd);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // ROCm SMI 7 needs the newer libstdc++ that lies beside it.
  const std::string path = "LD_LIBRARY_PATH=" + (library.starts_with('/') ? FolderOf(library) : "");
  const std::array<const char*, 4> arguments = {"amvgpud", kSmiHelperCommand, library.c_str(),
                                                nullptr};
  const std::array<const char*, 2> environment = {path.c_str(), nullptr};
  pid_t child = 0;
  errno = posix_spawn(&child, program.c_str(), &actions, nullptr,
                      const_cast<char* const*>(arguments.data()),
                      const_cast<char* const*>(environment.data()));
  Status status = errno == 0 ? OkStatus() : SystemError("run", program);
  posix_spawn_file_actions_destroy(&actions);
  if (!status.ok()) return status;
  return child;
}

StatusOr<int> WaitFor(pid_t child, Deadline deadline) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (Clock::now() > deadline) {
      kill(child, SIGKILL);
      // Stuck in the driver, it may not die soon.
      std::thread([child] { waitpid(child, nullptr, 0); }).detach();
      return Unavailable("it did not answer in time");
    }
    std::this_thread::sleep_for(Duration(5));
  }
  if (WIFSIGNALED(status)) return Unavailable("it crashed with signal {}", WTERMSIG(status));
  return WEXITSTATUS(status);
}

int Report(int status, const std::string& text) {
  return write(kReportFd, text.data(), text.size()) < 0 ? 1 : status;
}

template <typename... Arguments>
int CallSmi(void* library, const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function == nullptr ? -1 : function(arguments...);
}

}  // namespace

StatusOr<std::map<int, std::string>> AskSmiForNames(const std::string& program,
                                                    const std::string& library, Deadline deadline) {
  const Descriptor report(memfd_create("smi-report", MFD_CLOEXEC));
  if (!report) return SystemError("create", "a memory file");
  ASSIGN_OR_RETURN(const pid_t child, Spawn(program, library, report));
  ASSIGN_OR_RETURN(const int exit_status, WaitFor(child, deadline));
  lseek(report.get(), 0, SEEK_SET);
  ASSIGN_OR_RETURN(const std::string text, ReadAll(report, "its report", kLongestReport));
  if (exit_status != 0) return Unavailable("{}", text.empty() ? "it failed" : text);
  std::map<int, std::string> names;
  for (const std::string& line : SplitList(text, '\n')) {
    const size_t space = line.find(' ');
    const auto minor = ParseNumber<int>(line.substr(0, space));
    if (minor && space != std::string::npos) names[*minor] = line.substr(space + 1);
  }
  return names;
}

int ReportSmiNames(const std::string& library) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_dumps{};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  void* const smi = dlopen(library.c_str(), RTLD_NOW);
  if (smi == nullptr) return Report(1, dlerror());
  // All versions share one soname, but those without this function crash on MI300-class cards.
  if (dlsym(smi, "rsmi_dev_memory_partition_capabilities_get") == nullptr) {
    return Report(1, "it is older than 6.4");
  }
  std::uint32_t count = 0;
  int status = CallSmi(smi, "rsmi_init", std::uint64_t{0});
  if (status == 0) status = CallSmi(smi, "rsmi_num_monitor_devices", &count);
  if (status != 0) return Report(1, fmt::format("it failed to start, with status {}", status));

  std::string lines;
  for (std::uint32_t device = 0; device < count; ++device) {
    std::uint32_t minor = 0;
    std::array<char, 256> name{};
    if (CallSmi(smi, "rsmi_dev_drm_render_minor_get", device, &minor) == 0 &&
        CallSmi(smi, "rsmi_dev_market_name_get", device, name.data(),
                static_cast<std::uint32_t>(name.size() - 1)) == 0) {
      lines += fmt::format("{} {}\n", minor, name.data());
    }
  }
  return Report(0, lines);
}

}  // namespace amvgpu
