#include "sim/machine/dmem_mount.h"

#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fmt/core.h>
#include <fuse.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "sim/system.h"

namespace amvgpu::sim {

namespace {

struct DmemContext {
  Dmem& dmem;
  std::string hierarchy;  // the real one that is mirrored
};

namespace fs = std::filesystem;

constexpr std::array kFiles = {"cgroup.procs",  "cgroup.controllers", "cgroup.subtree_control",
                               "dmem.capacity", "dmem.max",           "dmem.current"};

DmemContext& DmemMount() { return *static_cast<DmemContext*>(FuseMount::Context()); }

bool IsCgroup(const std::string& path) {
  std::error_code gone;
  return fs::is_directory(DmemMount().hierarchy + path, gone);
}

struct CgroupFile {
  explicit CgroupFile(const std::string& path)
      : cgroup(path.substr(0, path.rfind('/'))), name(path.substr(cgroup.size() + 1)) {}

  // Nothing if there is no such file.
  std::optional<std::string> Read() const {
    const Dmem& dmem = DmemMount().dmem;
    if (!IsCgroup(cgroup)) return std::nullopt;
    if (name == "cgroup.procs") return ReadText(DmemMount().hierarchy + cgroup + "/" + name);
    if (name == "cgroup.controllers") return dmem.IsAvailableIn(cgroup) ? "dmem\n" : "";
    if (name == "cgroup.subtree_control") return dmem.PassesOn(cgroup) ? "dmem\n" : "";
    if (cgroup.empty())
      return name == "dmem.capacity" ? std::optional(dmem.Capacity()) : std::nullopt;
    if (!dmem.IsAvailableIn(cgroup)) return std::nullopt;
    if (name == "dmem.max") return dmem.Max(cgroup);
    return name == "dmem.current" ? std::optional(dmem.Current(cgroup)) : std::nullopt;
  }

  std::string cgroup;
  std::string name;
};

int StatCgroupFile(const char* path, struct stat* status, fuse_file_info* /*file*/) {
  *status = {};
  status->st_nlink = 1;
  status->st_size = 4096;  // at 0, some programs read nothing
  status->st_mode = IsCgroup(path) ? S_IFDIR | 0755 : S_IFREG | 0644;
  return S_ISDIR(status->st_mode) || CgroupFile(path).Read() ? 0 : -ENOENT;
}

// As in the kernel's cgroups, anyone may read and only root may write.
int CheckAccess(const char* path, int wanted) {
  if (!IsCgroup(path) && !CgroupFile(path).Read()) return -ENOENT;
  return (wanted & W_OK) != 0 && fuse_get_context()->uid != 0 ? -EACCES : 0;
}

int Open(const char* path, fuse_file_info* file) {
  return CheckAccess(path, (file->flags & O_ACCMODE) == O_RDONLY ? R_OK : W_OK);
}

// With each entry's type, as the kernel lists them.
int List(const char* path, void* listing, fuse_fill_dir_t add, off_t /*offset*/,
         fuse_file_info* /*file*/, fuse_readdir_flags /*flags*/) {
  const std::string cgroup = path == std::string("/") ? "" : path;
  const struct stat folder{.st_mode = S_IFDIR};
  const struct stat regular{.st_mode = S_IFREG};
  std::error_code gone;
  for (fs::directory_iterator entry(DmemMount().hierarchy + cgroup, gone), end; entry != end;
       entry.increment(gone)) {
    if (entry->is_directory(gone)) add(listing, entry->path().filename().c_str(), &folder, 0, {});
  }
  for (const char* name : kFiles) {
    if (CgroupFile(cgroup + "/" + name).Read()) add(listing, name, &regular, 0, {});
  }
  return 0;
}

int ReadCgroupFile(const char* path, char* into, size_t size, off_t offset,
                   fuse_file_info* /*file*/) {
  const std::optional<std::string> text = CgroupFile(path).Read();
  if (!text) return -ENODEV;
  return offset < std::ssize(*text) ? static_cast<int>(text->copy(into, size, offset)) : 0;
}

int WriteCgroupFile(const char* path, const char* from, size_t size, off_t /*offset*/,
                    fuse_file_info* /*file*/) {
  const CgroupFile file(path);
  DmemMount().dmem.ForgetRemoved(IsCgroup);
  int result = -EACCES;
  if (file.name == "dmem.max") result = DmemMount().dmem.WriteMax(file.cgroup, {from, size});
  if (file.name == "cgroup.subtree_control")
    result = DmemMount().dmem.WriteSubtreeControl(file.cgroup, {from, size});
  return result < 0 ? result : static_cast<int>(size);
}

}  // namespace

std::unique_ptr<FuseMount> MountDmem(Dmem& dmem) {
  static DmemContext context{dmem, CgroupOf("self", "memory").hierarchy};
  const fuse_operations operations{.getattr = StatCgroupFile,
                                   .open = Open,
                                   .read = ReadCgroupFile,
                                   .write = WriteCgroupFile,
                                   .opendir = Open,
                                   .readdir = List,
                                   .access = CheckAccess};
  return std::make_unique<FuseMount>(kDmemMountPoint, operations, &context,
                                     FuseMount::PathCheck::kByOperations);
}

}  // namespace amvgpu::sim
