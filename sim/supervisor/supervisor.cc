#include "sim/supervisor/supervisor.h"

#include <fmt/core.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "sim/driver/driver.h"
#include "sim/machine/dmem_mount.h"
#include "sim/machine/sandbox.h"
#include "sim/supervisor/control.h"
#include "sim/supervisor/device_nodes.h"
#include "sim/supervisor/filter.h"
#include "sim/supervisor/served_files.h"

namespace amvgpu::sim {
namespace {

constexpr int kSimulatorFailed = 125;
constexpr int kCommandNotFound = 127;

struct Child {
  pid_t pid;
  Fd ended;
  Fd listener;  // empty if the child could not install the filter
};

[[noreturn]] void BecomeCommand(const std::vector<std::string>& command, const Fd& parent) {
  try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const Fd listener = InstallFilter();
    int number = listener.get();
    Check(write(parent.get(), &number, sizeof number), "hand over the filter");
    Check(read(parent.get(), &number, 1), "hand over the filter");
  } catch (const std::exception& error) {
    fmt::print(stderr, "amvgpu-sim: {}\n", error.what());
    _exit(kSimulatorFailed);
  }
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  fmt::print(stderr, "amvgpu-sim: cannot run {}: {}\n", command[0], std::strerror(errno));
  _exit(kCommandNotFound);
}

Child Launch(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  Check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  const Fd ours(ends[0]);
  Child child{};
  {
    const Fd theirs(ends[1]);
    child.pid = Check(fork(), "fork");
    if (child.pid == 0) BecomeCommand(command, theirs);
  }
  child.ended = Fd(Check(syscall(SYS_pidfd_open, child.pid, 0), "watch the command"));
  int number = 0;
  if (read(ours.get(), &number, sizeof number) == sizeof number) {
    child.listener =
        Fd(Check(syscall(SYS_pidfd_getfd, child.ended.get(), number, 0), "take over the filter"));
    Check(write(ours.get(), "", 1), "start the command");
  }
  return child;
}

// The simulator must outlive the command, which needs it to clean up; so signals are passed on.
Fd CatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Fd(Check(signalfd(-1, &signals, SFD_CLOEXEC), "catch signals"));
}

void PassSignalOn(const Fd& signals, pid_t child) {
  signalfd_siginfo signal{};
  // What the terminal sends has reached the command already.
  if (read(signals.get(), &signal, sizeof signal) > 0 && signal.ssi_code != SI_KERNEL) {
    kill(child, static_cast<int>(signal.ssi_signo));
  }
}

void Tune(const Fd& listener) {
  // Every open device in the simulation costs a descriptor here.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // From Linux 6.6 on, caller and simulator can hand the CPU straight to each other.
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);
  constexpr __u64 kSynchronousWakeUp = 1;
  ioctl(listener.get(), kSetFlags, kSynchronousWakeUp);
}

void ServeOneCall(Machine& machine, Driver& driver, const Fd& listener) {
  seccomp_notif trapped{};
  if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &trapped) != 0) return;
  const Caller caller(listener.get(), trapped.id, static_cast<pid_t>(trapped.pid));
  const seccomp_data& call = trapped.data;
  if (call.nr == SYS_munmap) {
    driver.NoteUnmapping(caller, call.args[0], call.args[1]);
    return caller.LeaveToKernel();
  }
  if (call.nr != SYS_ioctl) {
    const std::optional<long> result = ServeFileCall(driver, caller, call);
    return result ? caller.Answer(*result) : caller.LeaveToKernel();
  }
  const auto command = static_cast<unsigned>(call.args[1]);
  if (command == kControlIoctl) return ServeControl(machine, driver, caller, call.args[2]);
  OpenFile* const file = driver.FileOf(caller, static_cast<int>(call.args[0]));
  if (file == nullptr) return caller.LeaveToKernel();
  driver.Ioctl(caller, *file, command, call.args[2]);
}

}  // namespace

int Supervise(Machine& machine, bool with_dmem, const std::vector<std::string>& command) {
  const mode_t callers_umask = umask(022);
  EnterSandbox(machine);
  Driver driver(machine);
  const std::array mounts = {MountServedFiles(machine, driver),
                             with_dmem ? MountDmem(machine.dmem) : nullptr};
  umask(callers_umask);
  const Child child = Launch(command);
  umask(022);
  const Fd signals = CatchSignals();
  Tune(child.listener);

  std::array<pollfd, 5> ready = {{{child.ended.get(), POLLIN, 0},
                                  {child.listener.get(), POLLIN, 0},
                                  {signals.get(), POLLIN, 0},
                                  {mounts[0] ? mounts[0]->fd() : -1, POLLIN, 0},
                                  {mounts[1] ? mounts[1]->fd() : -1, POLLIN, 0}}};
  while (ready[0].revents == 0) {
    if (poll(ready.data(), ready.size(), driver.Tick()) <= 0) continue;
    if ((ready[1].revents & POLLIN) != 0) ServeOneCall(machine, driver, child.listener);
    if (ready[2].revents != 0) PassSignalOn(signals, child.pid);
    for (size_t i = 0; i < mounts.size(); ++i) {
      if ((ready[3 + i].revents & POLLIN) != 0) mounts[i]->ServeOneRequest();
    }
  }
  int status = 0;
  Check(waitpid(child.pid, &status, 0), "wait for the command");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace amvgpu::sim
