#include "hardware/drm_usage.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/collections.h"

namespace amvgpu {
namespace {

// Page tables take 8 bytes for each 4 KiB that is mapped. The rest is for sparse mappings, and for
// the driver's other buffers.
Bytes DriversShareOf(const DrmClient& client) {
  return ToBytes(MiB{16}) + Bytes{(client.resident + client.system_memory).count / 512};
}

Bytes Excess(Bytes a, Bytes b) { return a > b ? a - b : Bytes{}; }

// One container on one device.
struct Tally {
  Bytes kfd;
  Bytes resident;
  Bytes shared;
  Bytes most_shared;  // by one client: the others may have the same buffers
  Bytes drivers_share;
  std::map<GpuProcess*, Bytes> resident_by_process;

  // What others can have imported from it, although KFD counts it here.
  Bytes exported_from_kfd() const { return std::min(kfd, shared); }
  // The most that others can have in common with it. DRM misses KFD's unmapped buffers.
  Bytes exported_at_most() const { return shared + Excess(kfd, resident); }

  // The use beyond KFD's count, if so much of its private and its shared memory is not its own.
  Bytes BeyondKfd(Bytes foreign_private, Bytes foreign_shared) const {
    return Excess(Excess(resident - shared, foreign_private) + Excess(most_shared, foreign_shared),
                  kfd + drivers_share);
  }
};

struct TallyKey {
  std::string pod_uid;
  std::string container_id;
  std::string device;

  auto operator<=>(const TallyKey&) const = default;
};

std::map<TallyKey, Tally> CountByContainer(std::vector<GpuProcess>& processes,
                                           const std::vector<DrmClient>& clients) {
  std::map<TallyKey, Tally> tallies;
  const auto tally_of = [&](const GpuProcess& process, const std::string& device) -> Tally& {
    return tallies[{process.owner.pod_uid, process.owner.container_id, device}];
  };
  std::multimap<int, const DrmClient*> by_process;
  for (const DrmClient& client : clients) by_process.emplace(client.pid, &client);
  // A client that several processes have open goes to the one whose KFD buffers it may hold.
  std::ranges::stable_partition(processes, [](const GpuProcess& it) { return !it.vram.empty(); });
  std::set<std::int64_t> counted;
  for (GpuProcess& process : processes) {
    for (const auto& [device, bytes] : process.vram) tally_of(process, device).kfd += bytes;
    for (auto [it, end] = by_process.equal_range(process.pid); it != end; ++it) {
      const DrmClient& client = *it->second;
      if (!counted.insert(client.id).second) continue;
      Tally& tally = tally_of(process, client.device);
      tally.resident += client.resident;
      tally.shared += client.shared;
      tally.most_shared = std::max(tally.most_shared, client.shared);
      tally.drivers_share += std::min(client.resident, DriversShareOf(client));
      tally.resident_by_process[&process] += client.resident;
    }
  }
  return tallies;
}

// First to the process that has the most beyond KFD's count.
void Attribute(const Tally& tally, const std::string& device, Bytes extra, Bytes doubtful) {
  std::vector<std::pair<Bytes, GpuProcess*>> surpluses;
  for (const auto& [process, resident] : tally.resident_by_process) {
    const Bytes* const kfd = Find(process->vram, device);
    surpluses.emplace_back(Excess(resident, kfd == nullptr ? Bytes{} : *kfd), process);
  }
  std::ranges::sort(surpluses, std::greater());
  for (const auto& [surplus, process] : surpluses) {
    const Bytes part = std::min(surplus, extra);
    if (part == Bytes{}) return;
    process->vram[device] += part;
    if (doubtful > Bytes{}) process->maybe_imported[device] = std::min(part, doubtful);
    extra = extra - part;
    doubtful = Excess(doubtful, part);
  }
}

}  // namespace

std::vector<GpuProcess> AddDrmUsage(std::vector<GpuProcess> processes,
                                    const std::vector<DrmClient>& clients) {
  const std::map<TallyKey, Tally> tallies = CountByContainer(processes, clients);
  for (const auto& [key, tally] : tallies) {
    Bytes on_its_other_devices;
    Bytes counted_elsewhere;
    Bytes shared_elsewhere;
    for (const auto& [other_key, other] : tallies) {
      if (other_key == key) continue;
      if (other_key.pod_uid == key.pod_uid && other_key.container_id == key.container_id)
        on_its_other_devices += other.kfd;
      // Pods hardly ever pass buffers to each other, so a neighbour's exports only raise a doubt.
      const bool is_same_pod = other_key.pod_uid == key.pod_uid;
      if (is_same_pod) counted_elsewhere += other.exported_from_kfd();
      if (is_same_pod || other_key.device == key.device)
        shared_elsewhere += other.exported_at_most();
    }
    const Bytes extra = tally.BeyondKfd(on_its_other_devices, counted_elsewhere);
    Attribute(tally, key.device, extra,
              extra - tally.BeyondKfd(on_its_other_devices, shared_elsewhere));
  }
  std::erase_if(processes, [](const GpuProcess& process) { return process.vram.empty(); });
  return processes;
}

}  // namespace amvgpu
