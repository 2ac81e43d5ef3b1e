#include "cli/kubectl/kubectl.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "base/mutex.h"
#include "base/text.h"

namespace amvgpu::console {
namespace {

constexpr int kNotInstalled = 127;
constexpr size_t kLongestOutput = 64 << 20;

// Not every system can open a descriptor that is closed on exec from the start. This keeps another
// thread from starting a program in between.
Mutex descriptors_mutex;

Descriptor ClosedOnExec(int fd) {
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  return Descriptor(fd);
}

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

StatusOr<Pipe> MakePipe() {
  const MutexLock lock(descriptors_mutex);
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return SystemError("make", "a pipe");
  return Pipe{ClosedOnExec(ends[0]), ClosedOnExec(ends[1])};
}

StatusOr<Descriptor> Scratch() {
  const MutexLock lock(descriptors_mutex);
  std::FILE* const file = std::tmpfile();
  if (file == nullptr) return SystemError("make", "a temporary file for kubectl's output");
  Descriptor scratch = ClosedOnExec(dup(fileno(file)));
  const Status status = scratch ? OkStatus() : SystemError("open", "a temporary file");
  std::fclose(file);
  RETURN_IF_ERROR(status);
  return scratch;
}

struct Streams {
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
};

enum class Group { kOurs, kOwn };  // in one of its own, the terminal's signals do not reach it

StatusOr<pid_t> Spawn(std::vector<std::string> words, const Streams& streams,
                      Group group = Group::kOurs) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  sigset_t none;
  sigemptyset(&none);

  const MutexLock lock(descriptors_mutex);
  const pid_t pid = fork();
  if (pid < 0) return SystemError("start", words.front());
  if (pid > 0) return pid;
  if (group == Group::kOwn) setsid();
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(streams.input, STDIN_FILENO);
  dup2(streams.output, STDOUT_FILENO);
  dup2(streams.errors, STDERR_FILENO);
  execvp(arguments[0], arguments.data());
  _exit(kNotInstalled);
}

StatusOr<pid_t> SpawnKubectl(const Access& access, std::vector<std::string> words, int output,
                             int errors) {
  words.insert(words.begin(), "kubectl");
  words.insert(words.end(), access.begin(), access.end());
  return Spawn(std::move(words), {.output = output, .errors = errors});
}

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
  ASSIGN_OR_RETURN(const Descriptor output, Scratch());
  ASSIGN_OR_RETURN(const Descriptor errors, Scratch());
  ASSIGN_OR_RETURN(const pid_t pid, SpawnKubectl(access, arguments, output.get(),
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
  auto proxy = std::make_unique<Proxy>();
  proxy->folder_ = folder;

  ASSIGN_OR_RETURN(Pipe announcement, MakePipe());
  ASSIGN_OR_RETURN(Pipe to_cleaner, MakePipe());
  ASSIGN_OR_RETURN(const Descriptor errors, Scratch());
  // Its filter would refuse any object with "exec" or "attach" in its path. By itself it drops
  // a path in the server's address, by which Rancher tells its clusters apart.
  ASSIGN_OR_RETURN(proxy->kubectl_, SpawnKubectl(access,
                                                 {"proxy", "--unix-socket=" + proxy->socket_path(),
                                                  "--disable-filter", "--append-server-path"},
                                                 announcement.writer.get(), errors.get()));
  announcement.writer = Descriptor();
  ASSIGN_OR_RETURN(proxy->cleaner_,
                   Spawn({"/bin/sh", "-c", R"(read -r _; kill -9 "$1"; command -p rm -rf "$2")",
                          "amvgpu-cleaner", std::to_string(proxy->kubectl_), folder},
                         {to_cleaner.reader.get(), errors.get(), errors.get()}, Group::kOwn));
  proxy->to_cleaner_ = std::move(to_cleaner.writer);

  // It prints one line once it listens.
  std::array<char, 256> line{};
  if (read(announcement.reader.get(), line.data(), line.size()) > 0) return proxy;
  RETURN_IF_ERROR(AwaitEnd(std::exchange(proxy->kubectl_, 0), errors));
  return Unavailable("kubectl proxy has ended");
}

Proxy::~Proxy() {
  for (const pid_t pid : {cleaner_, kubectl_}) {
    if (pid > 0 && kill(pid, SIGKILL) == 0) waitpid(pid, nullptr, 0);
  }
  RemoveTree(folder_).IgnoreError();
}

}  // namespace amvgpu::console
