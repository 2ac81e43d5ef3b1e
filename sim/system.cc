#include "sim/system.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

namespace amvgpu::sim {

namespace fs = std::filesystem;

int Check(long result, const std::string& action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot " + action);
  return static_cast<int>(result);
}

std::optional<FileId> IdentifyFile(const std::string& path) {
  struct statx file{};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_INO, &file) != 0) return std::nullopt;
  return FileId(makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino);
}

std::string ReadText(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

void WriteText(const std::string& path, std::string_view text) {
  const fs::path temporary = "/sys/.new";
  fs::create_directories(fs::path(path).parent_path());
  std::ofstream(temporary) << text;
  fs::rename(temporary, path);
}

void WriteInPlace(const std::string& path, std::uint64_t number) {
  const std::string text = std::to_string(number) + "\n";
  const std::string old = ReadText(path);
  if (old.empty()) return WriteText(path, text);
  if (old == text) return;
  // Until the file is cut, a reader meets empty lines and not the old number's last digits.
  std::string padded = text;
  padded.resize(std::max(text.size(), old.size()), '\n');
  std::fstream(path, std::ios::in | std::ios::out) << padded;
  fs::resize_file(path, text.size());
}

void MakeLink(const std::string& path, const std::string& target) {
  fs::create_directories(fs::path(path).parent_path());
  fs::remove(path);
  fs::create_symlink(target, path);
}

}  // namespace amvgpu::sim
