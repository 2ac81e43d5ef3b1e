#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/text.h"

namespace amvgpu {
namespace {

namespace fs = std::filesystem;

thread_local std::uint64_t shortages = 0;

void NoteShortage(int number) {
  if (number == EMFILE || number == ENFILE || number == ENOMEM) ++shortages;
}

Status ToStatus(const std::error_code& error, std::string_view action, std::string_view path) {
  if (!error) return OkStatus();
  errno = error.value();
  return SystemError(action, path);
}

Status WriteFile(const std::string& path, std::string_view content, mode_t mode) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!file || fchmod(file.get(), mode) != 0) return SystemError("create", path);
  while (!content.empty()) {
    const ssize_t written = write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) return SystemError("write", path);
    if (written > 0) content.remove_prefix(written);
  }
  return OkStatus();
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

ShortageWatch::ShortageWatch() : before_(shortages) {}

bool ShortageWatch::happened() const { return shortages != before_; }

Status SystemError(std::string_view action, std::string_view path) {
  const int number = errno;
  NoteShortage(number);
  return Error(number == ENOENT ? StatusCode::kNotFound : StatusCode::kUnavailable,
               "cannot {} {}: {}", action, path, std::generic_category().message(number));
}

StatusOr<std::string> ReadAll(const Descriptor& file, std::string_view name, size_t limit) {
  std::string content;
  std::array<char, 16384> buffer;
  while (const ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) return SystemError("read", name);
    if (count > 0) content.append(buffer.data(), count);
    if (content.size() > limit) return Invalid("{} is longer than {} bytes", name, limit);
  }
  return content;
}

StatusOr<std::string> ReadFile(const std::string& path, size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return SystemError("read", path);
  return ReadAll(file, path, limit);
}

std::optional<std::string> ReadValue(const std::string& path) {
  const StatusOr<std::string> content = ReadFile(path);
  if (!content.ok()) return std::nullopt;
  return std::string(Trim(*content));
}

std::optional<std::int64_t> ReadNumber(const std::string& path) {
  const std::string text = ReadValue(path).value_or("");
  return text.starts_with("0x") ? ParseNumber<std::int64_t>(text.substr(2), 16)
                                : ParseNumber<std::int64_t>(text);
}

Status ReplaceFile(const std::string& path, std::string_view content, mode_t mode) {
  if (const auto old = ReadFile(path, content.size()); old.ok() && *old == content) {
    return OkStatus();
  }
  // Two plugin instances share folders, and each is process 1 of its container.
  std::string temporary = path + ".XXXXXX";
  if (!Descriptor(mkostemp(temporary.data(), O_CLOEXEC))) return SystemError("create", path);
  Status status = WriteFile(temporary, content, mode);
  if (status.ok() && rename(temporary.c_str(), path.c_str()) != 0) {
    status = SystemError("replace", path);
  }
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

Status SyncToDisk(const std::string& path) {
  for (const std::string& part : {path, FolderOf(path)}) {
    const Descriptor file(open(part.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || fsync(file.get()) != 0) return SystemError("save", part);
  }
  return OkStatus();
}

std::vector<std::string> ListFolder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  NoteShortage(error.value());
  std::sort(names.begin(), names.end());
  return names;
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

Status MakeFolders(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return ToStatus(error, "create", path);
}

Status RemoveTree(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  return ToStatus(error, "remove", path);
}

std::string RealPath(const std::string& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

std::string BaseName(std::string_view path) { return fs::path(path).filename(); }

std::string FolderOf(std::string_view path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

}  // namespace amvgpu
