#include "hardware/smi/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/installation.h"
#include "hardware/smi/helper.h"

namespace amvgpu {
namespace {

constexpr size_t kLongestLine = 64 << 10;
constexpr int kMaxStuck = 2;
std::atomic<int> stuck_helpers = 0;

StatusOr<pid_t> Spawn(const std::string& library, const std::vector<std::string>& more_arguments,
                      const Descriptor& report) {
  const std::string program = InstalledFile(kSmiHelperName);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, report.get(), kSmiReportFd);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // ROCm SMI 7 needs the newer libstdc++ that lies beside it.
  const std::string path = "LD_LIBRARY_PATH=" + (library.starts_with('/') ? FolderOf(library) : "");
  std::vector<const char*> arguments = {kSmiHelperName, library.c_str()};
  for (const std::string& argument : more_arguments) arguments.push_back(argument.c_str());
  arguments.push_back(nullptr);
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

std::optional<int> Reap(pid_t child) {
  const Deadline deadline = After(std::chrono::seconds(2));
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (Clock::now() > deadline) return std::nullopt;
    std::this_thread::sleep_for(Duration(2));
  }
  return status;
}

}  // namespace

StatusOr<std::unique_ptr<SmiChild>> SmiChild::Start(
    const std::string& library, const std::vector<std::string>& more_arguments) {
  if (stuck_helpers >= kMaxStuck) return Unavailable("its earlier runs are stuck in the driver");
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError("create", "a socket pair");
  Descriptor ours(ends[0]);
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(library, more_arguments, Descriptor(ends[1])));
  return std::unique_ptr<SmiChild>(new SmiChild(pid, std::move(ours)));
}

SmiChild::~SmiChild() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  if (Reap(pid_)) return;
  ++stuck_helpers;
  std::thread([pid = pid_] {
    waitpid(pid, nullptr, 0);
    --stuck_helpers;
  }).detach();
}

Status SmiChild::Ending() {
  const std::optional<int> status = Reap(pid_);
  if (status) pid_ = 0;
  return status && WIFSIGNALED(*status)
             ? Unavailable("it crashed with signal {}", WTERMSIG(*status))
             : Unavailable("it ended");
}

StatusOr<json::value> SmiChild::Next(Deadline deadline, const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { shutdown(lines_.get(), SHUT_RD); });
  while (pending_.find('\n') == std::string::npos) {
    pollfd source{lines_.get(), POLLIN, 0};
    if (Clock::now() >= deadline) return Unavailable("it did not answer in time");
    if (poll(&source, 1, static_cast<int>(std::max(TimeLeft(deadline), Duration(0)).count())) <= 0)
      continue;
    if (stop.stop_requested()) return Unavailable("it was stopped");
    std::array<char, 4096> buffer;
    const ssize_t count = read(lines_.get(), buffer.data(), buffer.size());
    if (count <= 0) return Ending();
    if (pending_.append(buffer.data(), count).size() > kLongestLine)
      return Unavailable("its report is too long");
  }
  const size_t end = pending_.find('\n');
  StatusOr<json::value> line = ParseJson(std::string_view(pending_).substr(0, end));
  pending_.erase(0, end + 1);
  if (line.ok() && At(*line, {"error"}).is_string())
    return Unavailable("{}", AsString(At(*line, {"error"})));
  return line;
}

}  // namespace amvgpu
