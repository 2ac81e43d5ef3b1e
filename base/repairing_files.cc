#include "base/repairing_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/collections.h"
#include "base/files.h"

namespace amvgpu {
namespace {

constexpr size_t kLargestRegularFile = 16 << 20;

// A link counts as what it leads to, and as a wrong kind if that is nothing.
Status RemoveOtherKind(const std::string& path, mode_t kind) {
  struct stat found{};
  if (stat(path.c_str(), &found) == 0) {
    return (found.st_mode & S_IFMT) == kind ? OkStatus() : RemoveTree(path);
  }
  const bool is_broken_link =
      (errno == ENOENT || errno == ELOOP) && lstat(path.c_str(), &found) == 0;
  return is_broken_link ? RemoveTree(path) : OkStatus();
}

}  // namespace

bool IsRegularFile(const std::string& path) {
  struct stat found{};
  return stat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode);
}

StatusOr<std::string> ReadRegularFile(const std::string& path) {
  struct stat found{};
  if (stat(path.c_str(), &found) != 0 && errno != ENOTDIR && errno != ELOOP)
    return SystemError("read", path);
  if (!S_ISREG(found.st_mode)) return Error(StatusCode::kNotFound, "{} is not a file", path);
  return ReadFile(path, kLargestRegularFile);
}

Status MakeWayForFile(const std::string& path) { return RemoveOtherKind(path, S_IFREG); }

Status EnsureMode(const std::string& path, mode_t mode) {
  struct stat found{};
  if (stat(path.c_str(), &found) == 0 && (found.st_mode & ACCESSPERMS) == mode) return OkStatus();
  return chmod(path.c_str(), mode) == 0 ? OkStatus() : SystemError("set the mode of", path);
}

Status EnsureFolder(const std::string& path, mode_t mode) {
  if (struct stat found{}; stat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode) &&
                           (found.st_mode & ACCESSPERMS) == mode)
    return OkStatus();
  RETURN_IF_ERROR(RemoveOtherKind(path, S_IFDIR));
  RETURN_IF_ERROR(MakeFolders(path));
  return EnsureMode(path, mode);
}

Status EnsureFile(const std::string& path, std::string_view content, mode_t mode) {
  RETURN_IF_ERROR(MakeWayForFile(path));
  RETURN_IF_ERROR(ReplaceFile(path, content, mode));
  return EnsureMode(path, mode);
}

Status Overwrite(const std::string& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (file && write(file.get(), content.data(), content.size()) == std::ssize(content) &&
      ftruncate(file.get(), std::ssize(content)) == 0)
    return OkStatus();
  return SystemError("write", path);
}

Status CreateAllocatedFile(const std::string& path, off_t size, mode_t mode) {
  RETURN_IF_ERROR(MakeWayForFile(path));
  if (unlink(path.c_str()) != 0 && errno != ENOENT) return SystemError("create", path);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file || fchmod(file.get(), mode) != 0) return SystemError("create", path);
  errno = posix_fallocate(file.get(), 0, size);
  if (errno == 0) return OkStatus();
  Status failure = SystemError("create", path);
  unlink(path.c_str());
  return failure;
}

Status FileCopies::Write(const std::string& path, std::string_view content, mode_t mode) {
  RETURN_IF_ERROR(EnsureFile(path, content, mode));
  contents_[path] = content;
  return OkStatus();
}

StatusOr<bool> FileCopies::Restore(const std::string& path, mode_t mode) {
  const std::string* const copy = Find(contents_, path);
  struct stat found{};
  if (copy != nullptr && stat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode) &&
      found.st_size == std::ssize(*copy) && (found.st_mode & ACCESSPERMS) == mode)
    return false;
  const StatusOr<std::string> read = ReadRegularFile(path);
  if (!read.ok() && read.status().code() != StatusCode::kNotFound) return read.status();
  const std::string present = read.value_or("");
  if (copy != nullptr && *copy != present && copy->starts_with(present)) {
    if (read.ok()) RETURN_IF_ERROR(Overwrite(path, *copy));
    RETURN_IF_ERROR(EnsureFile(path, *copy, mode));
    return true;
  }
  if (!present.empty()) RETURN_IF_ERROR(Write(path, present, mode));
  return false;
}

void FileCopies::Forget(const std::string& path) {
  std::erase_if(contents_, [&](const auto& entry) {
    return entry.first == path || entry.first.starts_with(path + "/");
  });
}

}  // namespace amvgpu
