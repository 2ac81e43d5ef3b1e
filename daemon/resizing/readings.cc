#include "daemon/resizing/readings.h"

#include <fcntl.h>

#include "base/collections.h"
#include "base/files.h"
#include "base/repairing_files.h"
#include "daemon/allocation/setup.h"
#include "hook/libamvgpu/formats.h"

namespace amvgpu {
namespace {

// hook/libamvgpu/formats.h explains the locks.
bool HasOnlyLocksOfContent(const std::string& path, std::string_view content) {
  const size_t lines = content.find("\ngpu ");
  const auto sum = static_cast<off_t>(hook::LiveSum(content.substr(lines + 1)));
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const auto is_free = [&](off_t start, off_t length) {
    struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
  };
  return is_free(0, sum) && is_free(sum + 1, 0);
}

// A container keeps the file that it has mounted, even if that has been deleted from the node.
bool MountsAnotherFile(const Grant& grant, const StateLayout& files, const std::string& cgroup,
                       const std::string& proc_root) {
  constexpr size_t kMaxLookedAt = 64;
  size_t looked_at = 0;
  for (const int pid : ProcessesIn(cgroup)) {
    if (++looked_at > kMaxLookedAt) break;
    const std::string mounted = fmt::format("{}/{}/root{}", proc_root, pid, hook::kLimitsPath);
    const auto is_it = [&](const ContainerGrant& container) {
      return IsSameFile(mounted, files.Limits(grant.pod_uid, container.name));
    };
    if (std::ranges::none_of(grant.containers, is_it) && IsRegularFile(mounted)) return true;
  }
  return false;
}

MiB RoundUpToMiB(Bytes size) { return ToWholeMiB(size + ToBytes(MiB{1}) - Bytes{1}); }

}  // namespace

PodReading ReadLimitsFiles(const Grant& grant, const Inventory& inventory, const StateLayout& files,
                           const std::string* cgroup, const std::string& proc_root) {
  if (!grant.has_live_limits())
    return {.obstacle =
                "it started with the hook of an earlier release, which reads its limits only once; "
                "create the pod again"};
  if (cgroup != nullptr && MountsAnotherFile(grant, files, *cgroup, proc_root))
    return {.obstacle =
                "the limits file that it has mounted was deleted from the node; restart its "
                "container"};
  PodReading reading{.files_are_current = true, .is_acknowledged = true};
  for (const ContainerGrant& container : grant.containers) {
    const std::string path = files.Limits(grant.pod_uid, container.name);
    if (container.whole || !IsRegularFile(path)) continue;
    const StatusOr<Devices> devices = DevicesOf(container, inventory);
    if (!devices.ok()) return {.obstacle = Message(devices.status())};
    const std::string limits = LimitsFile(grant, container, *devices);
    if (ReadRegularFile(path).value_or("") != limits) return {};
    reading.is_acknowledged = reading.is_acknowledged && HasOnlyLocksOfContent(path, limits);
  }
  return reading;
}

void AddUse(const std::vector<GpuProcess>& processes, const Grants& grants,
            const std::vector<Pod>& pods, NodeReading& reading) {
  for (const GpuProcess& process : processes) {
    const std::string& uid = process.owner.pod_uid;
    const Grant* const grant = Find(grants, uid);
    PodReading* const of_pod = Find(reading.pods, uid);
    const Pod* const pod = FindBy(pods, &Pod::uid, uid);
    const Container* const container =
        pod == nullptr
            ? nullptr
            : FindBy(pod->containers, &Container::runtime_id, process.owner.container_id);
    for (const auto& [id, bytes] : process.vram) {
      if (uid.empty()) reading.outside_pods[id] += RoundUpToMiB(bytes);
      if (grant == nullptr || of_pod == nullptr) continue;
      // Until the pod's status names a new container, its memory counts for each of the slices.
      for (const ContainerGrant& slice : grant->containers) {
        if (container == nullptr || container->name == slice.name)
          of_pod->used[{slice.name, id}] += RoundUpToMiB(bytes);
      }
    }
  }
}

}  // namespace amvgpu
