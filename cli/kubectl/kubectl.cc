#include "cli/kubectl/kubectl.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/text.h"

namespace amvgpu::console {
namespace {

constexpr int kNotInstalled = 127;
constexpr size_t kLongestOutput = 64 << 20;

StatusOr<pid_t> Spawn(const Access& access, std::vector<std::string> words, int output,
                      int errors) {
  words.insert(words.begin(), "kubectl");
  words.insert(words.end(), access.begin(), access.end());
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  sigset_t none;
  sigemptyset(&none);

  const pid_t pid = fork();
  if (pid < 0) return SystemError("start", "kubectl");
  if (pid > 0) return pid;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  execvp(arguments[0], arguments.data());
  _exit(kNotInstalled);
}

Descriptor Scratch() { return Descriptor(memfd_create("kubectl", MFD_CLOEXEC)); }

StatusOr<std::string> ReadBack(const Descriptor& scratch) {
  lseek(scratch.get(), 0, SEEK_SET);
  return ReadAll(scratch, "kubectl's output", kLongestOutput);
}

Status AwaitEnd(pid_t pid, const Descriptor& errors) {
  int status = 0;
  waitpid(pid, &status, 0);
  if (status == 0) return OkStatus();
  if (WIFEXITED(status) && WEXITSTATUS(status) == kNotInstalled)
    return Unavailable(
        "kubectl is not on PATH; install it, since this tool reaches the cluster through it");
  const std::string said = ReadBack(errors).value_or("");
  std::string_view message = Trim(said);
  if (message.starts_with("error: ")) message = Trim(message.substr(message.find(' ')));
  return Unavailable("kubectl: {}", message.empty() ? "it has failed" : message);
}

}  // namespace

StatusOr<std::string> RunKubectl(const Access& access, const std::vector<std::string>& arguments,
                                 bool may_prompt) {
  const Descriptor output = Scratch();
  const Descriptor errors = Scratch();
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(access, arguments, output.get(),
                                          may_prompt ? STDERR_FILENO : errors.get()));
  RETURN_IF_ERROR(AwaitEnd(pid, errors));
  return ReadBack(output);
}

StatusOr<json::value> ViewKubeconfig(const Access& access, bool only_current) {
  ASSIGN_OR_RETURN(const std::string text,
                   RunKubectl(access, {"config", "view", "--output=json",
                                       fmt::format("--minify={}", only_current)}));
  return ParseJson(text);
}

StatusOr<std::unique_ptr<Proxy>> Proxy::Start(const Access& access) {
  // Not TMPDIR, which can be longer than a socket's path may be.
  std::string folder = "/tmp/amvgpu.XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return SystemError("make", folder);
  const absl::Cleanup remove = [&] { RemoveTree(folder).IgnoreError(); };
  const std::string path = folder + "/api";

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("start", "kubectl");
  const Descriptor announcement(ends[0]);
  const Descriptor errors = Scratch();
  // Its filter would refuse any object with "exec" or "attach" in its path. By itself it drops
  // a path in the server's address, by which Rancher tells its clusters apart.
  const StatusOr<pid_t> pid =
      Spawn(access, {"proxy", "--unix-socket=" + path, "--disable-filter", "--append-server-path"},
            Descriptor(ends[1]).get(), errors.get());
  RETURN_IF_ERROR(pid.status());

  // It prints one line once it listens.
  std::array<char, 256> line{};
  if (read(announcement.get(), line.data(), line.size()) <= 0) {
    RETURN_IF_ERROR(AwaitEnd(*pid, errors));
    return Unavailable("kubectl proxy has ended");
  }
  auto proxy = std::make_unique<Proxy>();
  proxy->pid_ = *pid;
  proxy->socket_ = Descriptor(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!proxy->socket_) return SystemError("open", path);
  return proxy;
}

Proxy::~Proxy() {
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

std::string Proxy::socket_path() const { return fmt::format("/proc/self/fd/{}", socket_.get()); }

}  // namespace amvgpu::console
