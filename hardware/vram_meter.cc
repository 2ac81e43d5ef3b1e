#include "hardware/vram_meter.h"

#include <map>

#include "base/collections.h"
#include "hardware/drm_usage.h"

namespace amvgpu {

std::vector<GpuProcess> VramMeter::Measure(const std::vector<Gpu>& gpus,
                                           const std::set<std::string>& pods) {
  std::vector<GpuProcess> processes = kfd_users_ = ListGpuProcesses(sources_, gpus, kfd_users_);

  struct Search {
    std::string cgroup;
    std::set<int> pids;
  };
  std::map<std::string, Search> by_pod;
  for (const GpuProcess& process : processes) {
    if (!process.ended) by_pod[process.owner.pod_uid].pids.insert(process.pid);
  }
  for (const auto& [uid, cgroup] : pods.empty() ? PodCgroups() : FindPodCgroups(cgroup_root_)) {
    if (pods.contains(uid)) by_pod[uid].cgroup = cgroup;
  }
  std::vector<TimeoutRunner<std::vector<DrmClient>>::Call> calls;
  calls.reserve(by_pod.size());
  for (const auto& [uid, planned] : by_pod) {
    calls.push_back({uid, [search = planned, gpus, proc_root = sources_.proc_root]() mutable {
                       if (!search.cgroup.empty()) search.pids.merge(ProcessesIn(search.cgroup));
                       std::vector<DrmClient> found;
                       for (const int pid : search.pids) {
                         for (DrmClient& client : ReadDrmClients(proc_root, pid, gpus))
                           found.push_back(std::move(client));
                       }
                       return found;
                     }});
  }

  std::vector<DrmClient> clients;
  for (const auto& found : searches_.Run(std::move(calls), std::chrono::seconds(1))) {
    if (found) clients.insert(clients.end(), found->begin(), found->end());
  }
  if (clients.empty()) return AddDrmUsage(std::move(processes), clients);
  // What KFD has granted meanwhile shows in fdinfo, also of linked cards, and is not DRM's.
  for (GpuProcess& later : ListGpuProcesses(sources_, gpus, kfd_users_)) {
    GpuProcess* const earlier = FindBy(processes, &GpuProcess::pid, later.pid);
    if (earlier == nullptr) {
      processes.push_back(std::move(later));
      continue;
    }
    for (const auto& [device, bytes] : later.vram)
      earlier->vram[device] = std::max(earlier->vram[device], bytes);
  }
  for (const DrmClient& client : clients) {
    if (FindBy(processes, &GpuProcess::pid, client.pid) != nullptr) continue;
    if (std::optional<GpuProcess> process = ReadGpuProcess(sources_, client.pid))
      processes.push_back(*std::move(process));
  }
  return AddDrmUsage(std::move(processes), clients);
}

}  // namespace amvgpu
