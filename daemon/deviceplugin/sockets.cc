#include "daemon/deviceplugin/sockets.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <random>
#include <utility>

#include "api/names.h"
#include "base/files.h"
#include "supervisor/protocol.h"

namespace amvgpu {
namespace {

// Not the driver's name, by which every release knows a rival.
constexpr std::string_view kDriverSocketPrefix = "amvgpu-dra-";

std::string PrefixFor(const std::string& resource) {
  return resource == names::kGpu ? "amvgpu-" : fmt::format("amvgpu.{}-", BaseName(resource));
}

bool IsListening(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor client(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  return connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
         errno == EAGAIN;
}

// Both AMD plugins serve amd.com_gpu, or amd.com_cpx_nps4 and the like. DRA drivers register under
// their own name, gpu.amd.com.
std::string FindRivalIn(const std::string& folder) {
  for (const std::string& name : ListFolder(folder)) {
    const bool serves_gpus =
        name.starts_with("amd.com_gpu") || name.starts_with(names::kDriver) ||
        (name.starts_with("amd.com_") && name.find("px_nps") != std::string::npos);
    std::string path = fmt::format("{}/{}", folder, name);
    if (serves_gpus && IsListening(path)) return path;
  }
  return "";
}

// 0 if it does not exist.
std::time_t ChangedAt(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_mtime : 0;
}

// A new socket refuses connections until its owner listens, and inotify wakes us at just that time.
bool IsNew(std::time_t changed_at) {
  constexpr std::time_t kSeconds = 2;
  return std::abs(std::time(nullptr) - changed_at) <= kSeconds;
}

// Returns whether a program listens there.
bool RemoveIfAbandoned(const std::string& path) {
  if (IsListening(path)) return true;
  if (errno == ECONNREFUSED && !IsNew(ChangedAt(path))) unlink(path.c_str());
  return false;
}

}  // namespace

std::string DevicePluginFolder(const std::string& kubelet_dir) {
  return kubelet_dir + "/device-plugins";
}

std::string RegistrationSocket(const std::string& kubelet_dir) {
  return DevicePluginFolder(kubelet_dir) + "/kubelet.sock";
}

std::string RegistryFolder(const std::string& kubelet_dir) {
  return kubelet_dir + "/plugins_registry";
}

std::string NewDriverSocket(const std::string& kubelet_dir) {
  return fmt::format("{}/{}{:08x}.sock", RegistryFolder(kubelet_dir), kDriverSocketPrefix,
                     std::random_device()());
}

std::string NewSocketName(const std::string& resource) {
  return fmt::format("{}{:08x}.sock", PrefixFor(resource), std::random_device()());
}

bool IsSocketOf(const std::string& resource, const std::string& socket_name) {
  return socket_name.starts_with(PrefixFor(resource));
}

Status CheckKubeletListens(const std::string& kubelet_dir) {
  const std::string socket = RegistrationSocket(kubelet_dir);
  return IsListening(socket)
             ? OkStatus()
             : Unavailable("no answer from kubelet on {}: nothing listens there", socket);
}

Status CheckSockets(const std::string& kubelet_dir, const std::vector<std::string>& own_paths) {
  RETURN_IF_ERROR(CheckKubeletListens(kubelet_dir));
  return std::ranges::all_of(own_paths, Exists) ? OkStatus()
                                                : Unavailable("kubelet has deleted our socket");
}

bool SweepSiblings(const std::string& kubelet_dir, const std::string& resource,
                   const std::set<std::string>& own_sockets) {
  const std::string folder = DevicePluginFolder(kubelet_dir);
  bool has_sibling = false;
  for (const std::string& name : ListFolder(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (IsSocketOf(resource, name) && !own_sockets.contains(name))
      has_sibling |= RemoveIfAbandoned(path);
    // An inner socket can outlive its supervisor's.
    if (name.starts_with(kInnerSocketPrefix) &&
        !Exists(fmt::format("{}/{}", folder, name.substr(kInnerSocketPrefix.size()))))
      RemoveIfAbandoned(path);
  }
  return has_sibling;
}

void SweepDriverSockets(const std::string& kubelet_dir) {
  const std::string folder = RegistryFolder(kubelet_dir);
  for (const std::string& name : ListFolder(folder)) {
    if (name.starts_with(kDriverSocketPrefix))
      RemoveIfAbandoned(fmt::format("{}/{}", folder, name));
  }
}

void RemoveDeadSockets(const std::string& kubelet_dir) {
  SweepDriverSockets(kubelet_dir);
  for (const std::string& name : ListFolder(DevicePluginFolder(kubelet_dir))) {
    const std::string path = fmt::format("{}/{}", DevicePluginFolder(kubelet_dir), name);
    if (name.starts_with("amvgpu") && name.ends_with(".sock") && !IsListening(path))
      unlink(path.c_str());
  }
}

std::string FindRival(const std::string& kubelet_dir) {
  const std::string plugin = FindRivalIn(DevicePluginFolder(kubelet_dir));
  return plugin.empty() ? FindRivalDriver(kubelet_dir) : plugin;
}

std::string RivalFinder::operator()() {
  const std::array changed_at = {ChangedAt(DevicePluginFolder(kubelet_dir_)),
                                 ChangedAt(RegistryFolder(kubelet_dir_))};
  if (std::exchange(changed_at_, changed_at) == changed_at && Clock::now() < next_listing_)
    return "";
  const bool is_settled = std::ranges::none_of(changed_at, IsNew);
  std::string rival = FindRival(kubelet_dir_);
  next_listing_ = is_settled && rival.empty() ? After(std::chrono::seconds(10)) : Deadline();
  return rival;
}

std::string FindRivalDriver(const std::string& kubelet_dir) {
  return FindRivalIn(RegistryFolder(kubelet_dir));
}

}  // namespace amvgpu
