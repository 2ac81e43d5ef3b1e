#include "sim/supervisor/permissions.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "sim/machine/dmem.h"

namespace amvgpu::sim {
namespace {

bool JoinDeviceCgroup(pid_t thread) {
  const Cgroup theirs = CgroupOf(std::to_string(thread), "devices");
  return theirs.path == CgroupOf("self", "devices").path ||
         (std::ofstream(theirs.hierarchy + theirs.path + "/cgroup.procs") << 0 << std::flush);
}

bool TakeIdentity(pid_t thread) {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
  std::istringstream lines(ReadText(fmt::format("/proc/{}/status", thread)));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string key;
    words >> key;
    if (key == "Uid:") words >> user >> user;  // real, then effective
    if (key == "Gid:") words >> group >> group;
    for (gid_t member = 0; key == "Groups:" && words >> member;) groups.push_back(member);
  }
  return setgroups(groups.size(), groups.data()) == 0 && setgid(group) == 0 && setuid(user) == 0;
}

}  // namespace

int WhyMayNotOpen(pid_t thread, const Fd& node) {
  // A child takes the thread's place and asks, so that the kernel's own rules decide.
  const pid_t child = fork();
  if (child == 0) {
    if (!JoinDeviceCgroup(thread) || !TakeIdentity(thread)) _exit(EIO);
    _exit(syscall(SYS_faccessat2, node.get(), "", R_OK | W_OK, AT_EMPTY_PATH) == 0 ? 0 : errno);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status)) return EIO;
  return WEXITSTATUS(status);
}

}  // namespace amvgpu::sim
