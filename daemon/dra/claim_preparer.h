#pragma once

#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "daemon/dra/claim_devices.h"
#include "daemon/dra/options.h"

namespace amvgpu {

// Turns grants into CDI specs: when kubelet asks, and again whenever a file is lost or outdated,
// because kubelet does not ask when a container restarts. Thread-safe.
class ClaimPreparer {
 public:
  ClaimPreparer(NodeFolders folders, const DraParts& parts)
      : folders_(std::move(folders)), parts_(parts) {}

  struct Prepared {
    std::string pod_uid;
    PreparedDevices devices;
  };

  // The results are in the order of `claims`. It waits a while for room, unless it is stopped.
  std::vector<StatusOr<Prepared>> Prepare(const std::vector<ClaimName>& claims,
                                          const std::stop_token& stop);

  struct Restored {
    Grants ready;                     // those that have their spec
    std::set<std::string> claim_ids;  // whose spec had to be written
    Status problem;
  };

  // Leaves a spec for exactly the grants whose containers may start now. Without its spec, the
  // runtime refuses to create a container, and kubelet tries again.
  Restored Restore();

 private:
  // The node's pods, as far as one call knows them.
  struct KnownPods {
    SharedPods all;
    bool are_fresh = false;
  };

  StatusOr<Pod> FindPod(const ClaimName& claim, KnownPods& pods, Deadline deadline) const;
  bool LagsBehindGrants(const std::vector<Pod>& pods, Deadline deadline) const;
  StatusOr<Grant> PreparePod(const Pod& pod, SharedPods pods, Deadline last_try,
                             const std::stop_token& stop);
  StatusOr<Grant> TryToPrepare(const Pod& pod, const std::vector<Pod>& pods, Deadline deadline);
  Preparer::Ledgers LedgersFor(const Grant& grant, const Grants& grants) const;
  StatusOr<bool> WriteSpec(const Grant& grant, std::vector<Setup> setups,
                           const Inventory& inventory) const;

  const NodeFolders folders_;
  const DraParts parts_;
};

}  // namespace amvgpu
