#include "daemon/cleanup/node.h"

#include "base/collections.h"
#include "base/files.h"
#include "base/log.h"
#include "daemon/allocation/claims.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/deviceplugin/records.h"
#include "daemon/deviceplugin/sockets.h"
#include "daemon/dra/cdi_specs.h"
#include "daemon/inventory/cdi.h"
#include "hardware/cgroups.h"
#include "health/fault_file.h"

namespace amvgpu {
namespace {

// HAMi's plugin has the same file, and kubelet's stored answers name its entries.
bool IsCdiSpecNeeded(const std::string& kubelet_dir) {
  const Checkpoint checkpoint = ReadCheckpoint(kubelet_dir).value_or(Checkpoint());
  return !FindRival(kubelet_dir).empty() || FindIf(checkpoint, [](const CheckpointEntry& it) {
                                              return !it.setup.cdi_names.empty();
                                            }) != nullptr;
}

// Returns how many pods still run, and adds the ids of their CDI specs to `claim_ids`.
StatusOr<size_t> RemoveEndedPods(const NodeFolders& folders, std::set<std::string>& claim_ids) {
  const PodCgroups cgroups = FindPodCgroups(folders.cgroups);
  if (cgroups.empty())
    return Invalid(
        "found no pod's cgroup under --cgroup-root {}, so cannot tell which pods still need their "
        "files",
        folders.cgroups);
  ASSIGN_OR_RETURN(const std::unique_ptr<GrantStore> store,
                   GrantStore::Open(folders.state, /*hook=*/"", {}, folders.claim_files));
  ASSIGN_OR_RETURN(GrantStore::Access access, store->Lock(After(std::chrono::seconds(10))));
  for (const std::string& uid : store->ListPodFolders()) {
    const Grant* const user = FindByClaimId(access.grants(), uid);
    const bool is_shared_folder = user != nullptr && SharesClaims(*user);
    if (!cgroups.contains(uid) && !is_shared_folder) RETURN_IF_ERROR(RemoveGrant(uid, access));
  }
  access.RemoveUnusedHooks();
  for (const auto& [uid, grant] : access.grants()) claim_ids.insert(grant.claim_id);
  return store->ListPodFolders().size();
}

}  // namespace

Status CleanNode(const NodeFolders& folders) {
  const StateLayout layout{folders.state};
  std::set<std::string> claim_ids;
  ASSIGN_OR_RETURN(const size_t running,
                   Exists(layout.Version()) ? RemoveEndedPods(folders, claim_ids) : size_t{0});
  RETURN_IF_ERROR(RemoveClaimSpecsExcept(folders.claim_cdi_specs, claim_ids));
  // By name, in case the folder is shared with something else.
  std::vector<std::string> unused = {layout.Partitions(), layout.PartitionLock(),
                                     layout.Activity()};
  // Without the error counts that an operator has accepted, a cleared fault would come back.
  if (!HoldsFaultHistory(layout.Health())) unused.push_back(layout.Health());
  if (running == 0 && Exists(layout.Version()))
    unused.insert(unused.end(), {layout.Pods(), layout.Hooks(), layout.PreloadList(), layout.Lock(),
                                 layout.Version()});
  if (const StateLayout claims{folders.claim_files};
      running == 0 && Exists(layout.Version()) && !claims.root.empty())
    unused.insert(unused.end(), {claims.Pods(), claims.Hooks(), claims.PreloadList()});
  if (!folders.cdi_specs.empty() && !IsCdiSpecNeeded(folders.kubelet))
    unused.push_back(folders.cdi_specs + "/" + kCdiSpecFile);
  for (const std::string& path : unused) RETURN_IF_ERROR(RemoveTree(path));
  RemoveDeadSockets(folders.kubelet);
  log::Info("cleaned {}; the files of {} running pods stay", folders.state, running);
  return OkStatus();
}

}  // namespace amvgpu
