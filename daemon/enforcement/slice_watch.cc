#include "daemon/enforcement/slice_watch.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"
#include "daemon/allocation/claims.h"
#include "daemon/allocation/vram_totals.h"
#include "hardware/kfd_usage.h"
#include "hook/libamvgpu/formats.h"

namespace amvgpu {
namespace {

// The counters are read one by one, so a single look can count memory that changed hands twice.
constexpr int kLooksToBeSure = 2;

}  // namespace

void SliceWatch::Judge(const std::vector<GpuProcess>& processes, const Inventory& inventory) {
  const StatusOr<Grants> grants = store_.Snapshot(kube::Soon());
  if (!grants.ok()) return;
  TrimLedgers(*grants);
  const StatusOr<SharedPods> pods = watcher_.pods();
  if (!pods.ok()) return;
  const std::vector<SliceUsage> slices = MeasureSlices(processes, *grants, **pods);
  FindMissingHooks(slices);
  FindOveruse(slices);
  PublishUse(slices, *grants, inventory);
}

void SliceWatch::FindMissingHooks(const std::vector<SliceUsage>& slices) {
  std::map<int, bool> has_hook;
  std::set<std::string> unhooked_pods;
  for (const SliceUsage& slice : slices) {
    for (const GpuProcess* process : slice.processes) {
      const bool* const known = Find(has_hook_, process->pid);
      has_hook[process->pid] = known != nullptr ? *known : HasHookLoaded(sources_, process->pid);
      if (has_hook[process->pid]) continue;
      const Grant& grant = *slice.grant;
      if (!unhooked_pods.insert(grant.pod_uid).second || known != nullptr) continue;
      events_.WarnPod(grant.pod, grant.pod_uid, "GPUHookMissing",
                      fmt::format("{} in container {} uses the GPU without the hook: it is linked "
                                  "statically, or it lost "
                                  "LD_PRELOAD where /etc/ld.so.preload is not read. {}",
                                  Quote(process->command), slice.container->name,
                                  dmem_.Holds(grant) ? "The dmem cap still holds its memory"
                                                     : "Nothing stops it at its limit"));
    }
  }
  has_hook_ = std::move(has_hook);
  if (const MutexLock lock(mutex_); std::exchange(unhooked_pods_, unhooked_pods) == unhooked_pods)
    return;
  changed_.Notify();
}

void SliceWatch::FindOveruse(const std::vector<SliceUsage>& slices) {
  std::map<std::string, int> looks_over;
  for (const SliceUsage& slice : slices) {
    if (!slice.is_over()) continue;
    const Grant& grant = *slice.grant;
    const std::string key = Join({grant.pod_uid, slice.container->name, slice.card->id}, " ");
    const int looks = looks_over[key] = looks_over_[key] + 1;
    // The driver may only be slow to free an ended process's memory, which is nobody's fault.
    const bool all_live = std::none_of(slice.processes.begin(), slice.processes.end(),
                                       [](const GpuProcess* process) { return process->ended; });
    const bool kills = kills_over_limit_ && !dmem_.Holds(grant) && all_live;
    if (looks < kLooksToBeSure || (looks > kLooksToBeSure && !kills)) continue;

    const GpuProcess& largest = *slice.processes.front();
    std::string outcome = "the largest user is " + largest.Describe();
    if (kills) {
      const Status killed = Kill(sources_, largest);
      outcome = killed.ok() ? "killed " + largest.Describe()
                            : Message(WithContext(killed, "did not kill " + largest.Describe()));
      looks_over.erase(key);  // the driver takes a moment to free its memory
    }
    events_.WarnPod(grant.pod, grant.pod_uid, "GPUMemoryExceeded",
                    fmt::format("container {} holds {} MiB of GPU {}, and its limit is {} MiB; {}",
                                slice.container->name, ToWholeMiB(slice.used).count, slice.card->id,
                                slice.card->most_held().count, outcome));
  }
  looks_over_ = std::move(looks_over);
}

// Into the files that are mounted over mem_info_vram_used. Pods that share a claim share its file,
// and one of them has the sum.
void SliceWatch::PublishUse(const std::vector<SliceUsage>& slices, const Grants& grants,
                            const Inventory& inventory) const {
  std::map<std::string, std::pair<VramTotal, Bytes>> by_file;
  for (const auto& [uid, grant] : grants) {
    const Grant files = WithFileNames(grant);
    for (size_t i = 0; i < grant.containers.size(); ++i) {
      for (const VramTotal& total :
           VramTotalsOf(files, files.containers[i], inventory, store_.FilesOf(files))) {
        Bytes used;
        for (const SliceUsage& slice : slices) {
          if (slice.grant->pod_uid == uid && slice.container->name == grant.containers[i].name &&
              Contains(total.devices, slice.card->id))
            used += slice.used;
        }
        auto& entry = by_file[total.file_of_use];
        entry = {total, std::max(entry.second, used)};
      }
    }
  }
  StringMap changed;
  for (const auto& [file, entry] : by_file) {
    const std::string text = entry.first.TextOfUse(entry.second);
    // A container of an earlier release has no such file.
    if (ReadFile(file).value_or(text) != text) changed[file] = text;
  }
  if (changed.empty()) return;
  const StatusOr<GrantStore::Access> access = store_.Lock(kube::Soon());
  for (const auto& [file, text] : changed) {
    // Its pod may have ended meanwhile.
    if (access.ok() && Exists(file)) access->WriteInPlace(file, text).IgnoreError();
  }
}

// A ledger is a writable file on the node's disk, outside the pod's storage limit.
void SliceWatch::TrimLedgers(const Grants& grants) const {
  constexpr off_t kSize = sizeof(hook::Ledger);
  constexpr off_t kSizeWithHoldings = kSize + sizeof(hook::Holdings);
  for (const auto& [uid, grant] : grants) {
    const Grant files = WithFileNames(grant);
    for (const ContainerGrant& container : files.containers) {
      const std::string path = store_.FilesOf(files).Ledger(files.pod_uid, container.name);
      struct stat file{};
      const bool has_grown = lstat(path.c_str(), &file) == 0 &&
                             std::max<off_t>(file.st_size, file.st_blocks * S_BLKSIZE) > 2 * kSize;
      if (has_grown && truncate(path.c_str(), std::min(file.st_size, kSizeWithHoldings)) == 0)
        log::Warning(
            "pod {} enlarged the file in which the hook counts its GPU memory; truncated the file",
            grant.pod.Text());
    }
  }
}

std::string SliceWatch::LayersOf(const Grant& grant) const {
  if (std::all_of(grant.containers.begin(), grant.containers.end(),
                  [](const ContainerGrant& container) { return container.whole; })) {
    return "whole-gpu";
  }
  std::vector<std::string> layers;
  if (const MutexLock lock(mutex_); !unhooked_pods_.contains(grant.pod_uid))
    layers.emplace_back("hook");
  if (dmem_.Holds(grant)) layers.emplace_back("dmem");
  if (HasKfdUsage(sources_.sysfs_root)) layers.emplace_back("watch");
  return layers.empty() ? "none" : Join(layers, ",");
}

}  // namespace amvgpu
