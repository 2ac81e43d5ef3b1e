// The processes that hold VRAM, and whose they are.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hardware/cgroups.h"
#include "hardware/discoverer.h"

namespace amvgpu {

struct GpuProcess {
  int pid = 0;
  std::string command;  // chosen by the process: Quote it
  CgroupOwner owner;
  std::map<std::string, Bytes> vram;  // by device id

  // It has ended, but the driver keeps its memory while a forked child has /dev/kfd open.
  bool ended = false;
  // The part of `vram` that it may only have imported from another container or device.
  std::map<std::string, Bytes> maybe_imported;

  // By device id, if it has been sampled. See ReadBusyCus.
  std::map<std::string, int> busy_cus;

  std::string Describe() const;
};

// Without its memory; nothing if it has ended.
std::optional<GpuProcess> ReadGpuProcess(const HardwareSources& sources, int pid);

// By KFD's counters, which no container can alter. Only `gpus` count. `before`, the
// last result, says whose the ended processes were.
std::vector<GpuProcess> ListGpuProcesses(const HardwareSources& sources,
                                         const std::vector<Gpu>& gpus,
                                         const std::vector<GpuProcess>& before);

// Every process that is in a pod's cgroup, whether or not it uses a GPU. Without its memory.
std::vector<GpuProcess> ListPodProcesses(const HardwareSources& sources);

// True also when it cannot be told, as for a process that has just ended.
bool HasHookLoaded(const HardwareSources& sources, int pid);

// Fails if the id belongs to someone else by now.
Status Kill(const HardwareSources& sources, const GpuProcess& process);

}  // namespace amvgpu
