#include "probe/process_stats.h"

#include <cstdlib>
#include <filesystem>
#include <map>

namespace probe {
namespace {

std::optional<std::uint64_t> ReadCounter(const std::string& path) {
  const std::string text = ReadText(path);
  if (text.empty()) return std::nullopt;
  return std::strtoull(text.c_str(), nullptr, 10);
}

// By the process's folder.
std::map<std::string, std::uint64_t> VramOfProcesses(const std::string& gpu_id) {
  std::map<std::string, std::uint64_t> bytes;
  std::error_code ignored;
  for (const auto& folder : std::filesystem::directory_iterator("/sys/class/kfd/kfd/proc", ignored))
    bytes[folder.path()] = ReadCounter(folder.path() / ("vram_" + gpu_id)).value_or(0);
  return bytes;
}

}  // namespace

ProcessStats::ProcessStats(const Hip& hip, const Slice& slice)
    : gpu_id_(std::to_string(slice.gpu_id)) {
  constexpr size_t kOddSize = 74 * kMiB;
  auto before = VramOfProcesses(gpu_id_);
  void* memory = nullptr;
  hip.Call("hipMalloc", &memory, kOddSize);
  const auto during = VramOfProcesses(gpu_id_);
  hip.Call("hipFree", memory);
  auto after = VramOfProcesses(gpu_id_);

  int matches = 0;
  for (const auto& [folder, bytes] : during) {
    if (bytes != before[folder] + kOddSize || bytes != after[folder] + kOddSize) continue;
    folder_ = folder;
    ++matches;
  }
  if (matches != 1)
    throw Obstacle(std::to_string(matches) +
                   " of KFD's process counters follow the probe's allocation");
}

std::uint64_t ProcessStats::VramBytes() const {
  return ReadCounter(folder_ + "/vram_" + gpu_id_).value_or(0);
}

std::optional<std::uint64_t> ProcessStats::CuOccupancy() const {
  return ReadCounter(folder_ + "/stats_" + gpu_id_ + "/cu_occupancy");
}

}  // namespace probe
