#include "hardware/kfd_usage.h"

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

std::string ProcessesFolder(const std::string& sysfs_root) {
  return sysfs_root + "/class/kfd/kfd/proc";
}

}  // namespace

bool HasKfdUsage(const std::string& sysfs_root) { return Exists(ProcessesFolder(sysfs_root)); }

std::vector<int> ListKfdProcesses(const std::string& sysfs_root) {
  std::vector<int> pids;
  for (const std::string& name : ListFolder(ProcessesFolder(sysfs_root))) {
    if (const int pid = ParseNumber<int>(name).value_or(0); pid > 0) pids.push_back(pid);
  }
  return pids;
}

std::vector<ProcessUsage> ReadKfdUsage(const std::string& sysfs_root) {
  constexpr std::string_view kCounter = "vram_";
  const std::string processes = ProcessesFolder(sysfs_root);
  std::vector<ProcessUsage> usage;
  for (const int pid : ListKfdProcesses(sysfs_root)) {
    ProcessUsage process{.pid = pid};
    for (const std::string& file : ListFolder(fmt::format("{}/{}", processes, pid))) {
      if (!file.starts_with(kCounter)) continue;
      const auto gpu_id = ParseNumber<std::int64_t>(file.substr(kCounter.size()));
      const Bytes bytes{ReadNumber(fmt::format("{}/{}/{}", processes, pid, file)).value_or(0)};
      if (gpu_id && bytes > Bytes{}) process.vram[*gpu_id] = bytes;
    }
    if (!process.vram.empty()) usage.push_back(std::move(process));
  }
  return usage;
}

}  // namespace amvgpu
