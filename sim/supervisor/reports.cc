#include "sim/supervisor/reports.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <filesystem>

namespace amvgpu::sim {
namespace {

// A path by which this process reaches the file that the caller means.
std::string SeenFromHere(const Caller& caller, int folder, const std::string& path) {
  const std::string own = fmt::format("/proc/{}", caller.thread());
  for (const std::string_view self : {"/proc/self/", "/proc/thread-self/"}) {
    if (path.starts_with(self)) return own + "/" + path.substr(self.size());
  }
  if (path.starts_with('/')) return own + "/root" + path;
  return folder == AT_FDCWD ? own + "/cwd/" + path : fmt::format("{}/fd/{}/{}", own, folder, path);
}

// Decides by names alone: a look at a file that FUSE serves would make this process wait for
// itself.
bool IsIn(std::string_view folder_name, const std::filesystem::path& file, bool named_alone) {
  std::error_code gone;
  const std::filesystem::path folder = file.parent_path();
  return (named_alone ? std::filesystem::read_symlink(folder, gone) : folder).filename() ==
         folder_name;
}

bool IsNumber(const std::string& name) {
  return !name.empty() && name.find_first_not_of("0123456789") == std::string::npos;
}

long GiveText(const Caller& caller, const std::string& text, bool close_on_exec) {
  const Fd file(memfd_create("fdinfo", MFD_CLOEXEC));
  if (!file || pwrite(file.get(), text.data(), text.size(), 0) < 0) return -errno;
  return caller.Give(file.get(), close_on_exec);
}

}  // namespace

const OpenFile* FileBehindLink(Driver& driver, const Caller& caller, int folder,
                               const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (!IsNumber(name)) return nullptr;
  const std::string link = SeenFromHere(caller, folder, path);
  return IsIn("fd", link, name == path) ? driver.Find(IdentifyFile(link)) : nullptr;
}

std::optional<long> OpenReport(Driver& driver, const Caller& caller, int folder,
                               const std::string& path, bool close_on_exec) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (name.starts_with("vram_") || name.ends_with("vram_used") || name == "cu_occupancy")
    driver.Refresh();
  if (!IsNumber(name)) return std::nullopt;

  const std::filesystem::path info = SeenFromHere(caller, folder, path);
  if (!IsIn("fdinfo", info, name == path)) return std::nullopt;
  const OpenFile* const file = driver.Find(IdentifyFile(info.parent_path() / "../fd" / name));
  if (file == nullptr || file->gpu == nullptr) return std::nullopt;
  const std::string general = ReadText(info);  // less the lock that SharedFile has taken
  return GiveText(caller, general.substr(0, general.find("lock:")) + driver.Fdinfo(*file),
                  close_on_exec);
}

}  // namespace amvgpu::sim
