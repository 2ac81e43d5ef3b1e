#include "hardware/gpu_processes.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"
#include "hardware/kfd_usage.h"

namespace amvgpu {
namespace {

std::string ProcessFolder(const HardwareSources& sources, int pid) {
  return fmt::format("{}/{}", sources.proc_root, pid);
}

}  // namespace

std::string GpuProcess::Describe() const {
  return fmt::format("{}process {} ({})", ended ? "ended " : "", pid, Quote(command));
}

std::optional<GpuProcess> ReadGpuProcess(const HardwareSources& sources, int pid) {
  const std::string folder = ProcessFolder(sources, pid);
  const std::optional<std::string> cgroups = ReadValue(folder + "/cgroup");
  if (!cgroups) return std::nullopt;
  return GpuProcess{pid, ReadValue(folder + "/comm").value_or(""), ParseCgroupOwner(*cgroups)};
}

std::vector<GpuProcess> ListGpuProcesses(const HardwareSources& sources,
                                         const std::vector<Gpu>& gpus,
                                         const std::vector<GpuProcess>& before) {
  std::vector<GpuProcess> processes;
  for (const ProcessUsage& usage : ReadKfdUsage(sources.sysfs_root)) {
    const std::optional<GpuProcess> live = ReadGpuProcess(sources, usage.pid);
    const GpuProcess* const known = FindBy(before, &GpuProcess::pid, usage.pid);
    if (!live && known == nullptr) continue;
    GpuProcess process = live ? *live
                              : GpuProcess{.pid = usage.pid,
                                           .command = known->command,
                                           .owner = known->owner,
                                           .ended = true};
    for (const Gpu& gpu : gpus) {
      if (const Bytes* const bytes = Find(usage.vram, gpu.kfd_id)) process.vram[gpu.id] = *bytes;
    }
    if (!process.vram.empty()) processes.push_back(std::move(process));
  }
  return processes;
}

std::vector<GpuProcess> ListPodProcesses(const HardwareSources& sources) {
  std::vector<GpuProcess> processes;
  for (const std::string& name : ListFolder(sources.proc_root)) {
    const int pid = ParseNumber<int>(name).value_or(0);
    if (pid <= 0) continue;
    std::optional<GpuProcess> process = ReadGpuProcess(sources, pid);
    if (process && !process->owner.pod_uid.empty()) processes.push_back(*std::move(process));
  }
  return processes;
}

bool HasHookLoaded(const HardwareSources& sources, int pid) {
  std::ifstream maps(ProcessFolder(sources, pid) + "/maps");
  bool has_mappings = false;
  for (std::string line; std::getline(maps, line); has_mappings = true) {
    if (line.find("/libamvgpu") != std::string::npos) return true;
  }
  // A process that ends in the middle of this cuts the list short.
  return !has_mappings || RealPath(ProcessFolder(sources, pid) + "/root").empty();
}

Status Kill(const HardwareSources& sources, const GpuProcess& process) {
  // The open folder names this very process, so the check and the signal cannot go to two.
  const std::string path = ProcessFolder(sources, process.pid);
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ASSIGN_OR_RETURN(const std::string cgroups,
                   ReadAll(Descriptor(openat(folder.get(), "cgroup", O_RDONLY | O_CLOEXEC)), path,
                           kDefaultFileLimit));
  if (ParseCgroupOwner(cgroups) != process.owner) return Unavailable("it has ended");
  return syscall(SYS_pidfd_send_signal, folder.get(), SIGKILL, nullptr, 0) == 0
             ? OkStatus()
             : SystemError("kill", process.Describe());
}

}  // namespace amvgpu
