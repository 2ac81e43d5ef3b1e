#include "hardware/drm_clients.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

using FdInfo = std::map<std::string_view, std::string_view>;

FdInfo ParseFdInfo(std::string_view text) {
  FdInfo info;
  for (const std::string_view line : Split(text, '\n')) {
    if (const size_t colon = line.find(':'); colon != std::string_view::npos)
      info.emplace(line.substr(0, colon), Trim(line.substr(colon + 1)));
  }
  return info;
}

// From "4096", "4 KiB" or "4 MiB".
std::optional<Bytes> SizeIn(const FdInfo& info, std::string_view key) {
  constexpr std::int64_t kAbsurdBytes = std::int64_t{1} << 50;
  const std::string_view* const text = Find(info, key);
  if (text == nullptr) return std::nullopt;
  const int shift = text->ends_with(" KiB") ? 10 : text->ends_with(" MiB") ? 20 : 0;
  const std::optional<std::int64_t> count =
      ParseNumber<std::int64_t>(shift == 0 ? *text : text->substr(0, text->find(' ')));
  if (!count || *count < 0 || *count > kAbsurdBytes >> shift) return std::nullopt;
  return Bytes{*count << shift};
}

Bytes ResidentIn(const FdInfo& info, const std::string& region) {
  return SizeIn(info, "drm-resident-" + region)
      .value_or(SizeIn(info, "drm-memory-" + region).value_or(Bytes{}));
}

// Sockets and pipes are most of a server's descriptors, and shared memory of a data loader's.
// Reading a link never blocks, as stat can on a network file system.
bool MayBeADevice(const std::string& link) {
  constexpr std::string_view kSharedMemory = "/dev/shm/";
  std::array<char, kSharedMemory.size()> start{};
  return readlink(link.c_str(), start.data(), start.size()) > 0 && start[0] == '/' &&
         std::string_view(start.data(), start.size()) != kSharedMemory;
}

// All partitions state their card's address, so only the device node tells them apart.
const Gpu* GpuBehind(const std::string& link, std::string_view address,
                     const std::vector<Gpu>& gpus) {
  struct stat node{};
  const bool is_known = stat(link.c_str(), &node) == 0 && S_ISCHR(node.st_mode);
  const int number = static_cast<int>(minor(node.st_rdev));
  return FindIf(gpus, [&](const Gpu& gpu) {
    return gpu.address == address &&
           (!gpu.is_partition() ||
            (is_known && (gpu.render_minor == number || gpu.card_minor == number)));
  });
}

Bytes ResidentSetOf(const std::string& process) {
  const std::vector<std::string> pages = SplitList(ReadValue(process + "/statm").value_or(""), ' ');
  if (pages.size() < 2) return {};
  return {ParseNumber<std::int64_t>(pages[1]).value_or(0) * sysconf(_SC_PAGESIZE)};
}

}  // namespace

std::vector<DrmClient> ReadDrmClients(const std::string& proc_root, int pid,
                                      const std::vector<Gpu>& gpus) {
  constexpr size_t kLongestInfo = 16 << 10;
  const std::string process = fmt::format("{}/{}", proc_root, pid);
  std::vector<DrmClient> clients;
  for (const std::string& fd : ListFolder(process + "/fd")) {
    const std::string link = fmt::format("{}/fd/{}", process, fd);
    if (!MayBeADevice(link)) continue;
    const std::string text =
        ReadFile(fmt::format("{}/fdinfo/{}", process, fd), kLongestInfo).value_or("");
    FdInfo info = ParseFdInfo(text);
    const std::optional<std::int64_t> id = ParseNumber<std::int64_t>(info["drm-client-id"]);
    if (info["drm-driver"] != "amdgpu" || !id || FindBy(clients, &DrmClient::id, *id) != nullptr)
      continue;
    const Gpu* const gpu = GpuBehind(link, info["drm-pdev"], gpus);
    if (gpu == nullptr) continue;
    const Bytes resident = ResidentIn(info, "vram");
    clients.push_back(
        {.pid = pid,
         .id = *id,
         .device = gpu->id,
         .resident = resident,
         .shared = std::min(resident, SizeIn(info, "drm-shared-vram").value_or(resident)),
         .system_memory = ResidentIn(info, "gtt") + ResidentSetOf(process)});
  }
  return clients;
}

}  // namespace amvgpu
