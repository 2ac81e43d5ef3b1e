#include "hardware/kfd_usage.h"

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

std::string ProcessesFolder(const std::string& sysfs_root) {
  return sysfs_root + "/class/kfd/kfd/proc";
}

// A process's secondary contexts have folders within its own, with counters of their own.
void AddCounters(const std::string& folder, ProcessUsage& process) {
  constexpr std::string_view kCounter = "vram_";
  for (const std::string& name : ListFolder(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (name.starts_with("context_")) AddCounters(path, process);
    if (!name.starts_with(kCounter)) continue;
    const auto gpu_id = ParseNumber<std::int64_t>(name.substr(kCounter.size()));
    const Bytes bytes{ReadNumber(path).value_or(0)};
    if (gpu_id && bytes > Bytes{}) process.vram[*gpu_id] += bytes;
  }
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

std::optional<int> ReadBusyCus(const std::string& sysfs_root, int pid, std::int64_t gpu_id) {
  const std::string process = fmt::format("{}/{}", ProcessesFolder(sysfs_root), pid);
  std::vector<std::string> contexts = ListFolder(process);
  std::erase_if(contexts, [](const std::string& name) { return !name.starts_with("context_"); });
  contexts.emplace_back(".");
  std::optional<int> sum;
  for (const std::string& context : contexts) {
    if (const auto count =
            ReadNumber(fmt::format("{}/{}/stats_{}/cu_occupancy", process, context, gpu_id)))
      sum = sum.value_or(0) + static_cast<int>(*count);
  }
  return sum;
}

std::vector<ProcessUsage> ReadKfdUsage(const std::string& sysfs_root) {
  std::vector<ProcessUsage> usage;
  for (const int pid : ListKfdProcesses(sysfs_root)) {
    ProcessUsage process{.pid = pid};
    AddCounters(fmt::format("{}/{}", ProcessesFolder(sysfs_root), pid), process);
    if (!process.vram.empty()) usage.push_back(std::move(process));
  }
  return usage;
}

}  // namespace amvgpu
