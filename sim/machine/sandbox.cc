#include "sim/machine/sandbox.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "sim/machine/sysfs.h"
#include "sim/system.h"

namespace amvgpu::sim {
namespace {

namespace fs = std::filesystem;

// A user namespace cannot make device nodes, so plain files stand in. Keyed by device and inode.
std::map<std::pair<dev_t, ino_t>, dev_t> stand_ins;

void EnterNamespaces() {
  if (unshare(CLONE_NEWNS) != 0) {
    const uid_t user = geteuid();
    const gid_t group = getegid();
    Check(unshare(CLONE_NEWUSER | CLONE_NEWNS),
          "make a mount namespace (run as root, or allow unprivileged user namespaces)");
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << fmt::format("0 {} 1", user);
    std::ofstream("/proc/self/gid_map") << fmt::format("0 {} 1", group);
  }
  Check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
}

// A detached copy of the mounts at `path`; empty if there is no such path.
Fd CloneMounts(const std::string& path) {
  return Fd(open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
}

void Attach(const Fd& mounts, const std::string& path) {
  struct stat source{};
  Check(fstat(mounts.get(), &source), "copy the mount for " + path);
  if (S_ISDIR(source.st_mode)) {
    fs::create_directories(path);
  } else {
    const std::ofstream mount_point(path);
  }
  Check(move_mount(mounts.get(), "", AT_FDCWD, path.c_str(), MOVE_MOUNT_F_EMPTY_PATH),
        "mount " + path);
}

void MountEmptyFolder(const std::string& path, const char* options) {
  fs::create_directories(path);
  Check(mount("amvgpu-sim", path.c_str(), "tmpfs", MS_NOSUID, options), "mount " + path);
}

void MakeDeviceNode(const std::string& path, dev_t device) {
  if (mknod(path.c_str(), S_IFCHR, device) != 0) {
    const std::ofstream stand_in(path);
    struct stat file{};
    Check(stat(path.c_str(), &file), "create " + path);
    stand_ins[{file.st_dev, file.st_ino}] = device;
  }
  Check(chmod(path.c_str(), 0666), "open up " + path);
}

void ReplaceDev(const Machine& machine) {
  std::map<std::string, Fd> kept;
  for (const char* name :
       {"null", "zero", "full", "random", "urandom", "tty", "pts", "kmsg", "fuse"}) {
    const std::string path = fmt::format("/dev/{}", name);
    if (Fd mounts = CloneMounts(path)) kept[path] = std::move(mounts);
  }
  MountEmptyFolder("/dev", "mode=755");
  for (const auto& [path, mounts] : kept) Attach(mounts, path);
  MountEmptyFolder("/dev/shm", "mode=1777");
  MakeLink("/dev/ptmx", "pts/ptmx");
  MakeLink("/dev/fd", "/proc/self/fd");
  MakeLink("/dev/stdin", "fd/0");
  MakeLink("/dev/stdout", "fd/1");
  MakeLink("/dev/stderr", "fd/2");

  if (machine.cards.empty()) return;
  fs::create_directory("/dev/dri");
  MakeDeviceNode("/dev/kfd", makedev(kKfdMajor, 0));
  for (const Card& card : machine.cards) {
    for (const Minors& minors : card.minors) {
      MakeDeviceNode(fmt::format("/dev/dri/card{}", minors.card), makedev(kDrmMajor, minors.card));
      MakeDeviceNode(fmt::format("/dev/dri/renderD{}", minors.render),
                     makedev(kDrmMajor, minors.render));
    }
  }
}

void ReplaceSys(const Machine& machine) {
  const Fd real = CloneMounts("/sys");
  const Fd cgroups = CloneMounts("/sys/fs/cgroup");
  MountEmptyFolder("/sys", "mode=755");
  Attach(real, "/sys/.real");
  if (cgroups) Attach(cgroups, "/sys/fs/cgroup");
  PublishSysfs(machine);
  // Folders that are not listed here, such as class/drm and bus/pci, hide their real entries.
  for (const char* folder :
       {"", "bus/", "class/", "dev/", "devices/", "devices/virtual/", "fs/", "module/"}) {
    std::error_code unreadable;
    for (const auto& entry :
         fs::directory_iterator(fmt::format("/sys/.real/{}", folder), unreadable)) {
      const std::string path = fmt::format("/sys/{}{}", folder, entry.path().filename().string());
      const bool is_real_driver = path.ends_with("/kfd") || path.ends_with("/amdgpu");
      if (!is_real_driver && !fs::exists(fs::symlink_status(path))) MakeLink(path, entry.path());
    }
  }
}

}  // namespace

void EnterSandbox(const Machine& machine) {
  EnterNamespaces();
  ReplaceDev(machine);
  ReplaceSys(machine);
}

std::optional<dev_t> SimulatedDevice(const struct stat& file) {
  if (S_ISCHR(file.st_mode)) {
    const bool ours = major(file.st_rdev) == kKfdMajor || major(file.st_rdev) == kDrmMajor;
    return ours ? std::optional(file.st_rdev) : std::nullopt;
  }
  const auto found = stand_ins.find({file.st_dev, file.st_ino});
  return found == stand_ins.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace amvgpu::sim
