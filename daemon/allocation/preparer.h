#pragma once

#include <string>
#include <vector>

#include "daemon/allocation/holders.h"
#include "daemon/allocation/setup.h"
#include "kube/events.h"

namespace amvgpu {

// Gives containers their devices, and takes them back. It knows nothing of the protocol by which
// kubelet asks: a front end finds out who is meant, and calls this. Each call is safe to repeat.
// Thread-safe.
class Preparer {
 public:
  struct Options {
    std::string sysfs_root;
    std::string dev_root;
    bool use_cdi = false;
    int hip_log_level = 0;
  };

  // Who gets devices.
  struct Owner {
    const Pod& pod;
    const Container& container;
  };

  Preparer(Options options, GrantStore& store, kube::Events& events)
      : options_(std::move(options)), store_(store), events_(events) {}

  // Returns what the container starts with. The first call for a pod checks its booking, and
  // records the grant of all its containers. kInvalidArgument means that the pod itself is at
  // fault.
  StatusOr<Setup> Prepare(const Owner& owner, const NodeFacts& facts, Deadline deadline);

  // Comes before each start of a container, with what kubelet has stored for it. It checks that
  // there is room, and writes the hook's files. Returns the grants of those that are ours.
  // kResourceExhausted means that it may succeed in a moment. Without `knows_pods`, only a pod that
  // has started before may start.
  StatusOr<Grants> Activate(const Checkpoint& containers, const NodeFacts& facts, bool knows_pods,
                            Deadline deadline);

  // For DRA, which has one call for a whole pod and none when a container restarts. These two take
  // the caller's lock, so that it can write the CDI spec before the grant changes.
  //
  // Returns the pod's grant, which the first call decides.
  StatusOr<Grant> GrantPod(const Pod& pod, const NodeFacts& facts, GrantStore::Access& access);

  // kRenew is only for a grant of which no container is running.
  enum class Ledgers { kKeep, kRenew };

  // Checks room and health as Activate does, and brings the hook's files up to date. Returns what
  // each of the grant's slices starts with.
  StatusOr<std::vector<Setup>> ActivatePod(const Grant& grant, const NodeFacts& facts,
                                           Ledgers ledgers, GrantStore::Access& access) const;

  // Completes the limits files that were cut short while no plugin had a copy. Their containers may
  // be running, or about to start.
  Status RestoreLimits(const Inventory& inventory, const GrantStore::Access& access) const;

  // Brings the files that the grant's containers have mounted up to date, while they may run.
  Status UpdateLimits(const Grant& grant, const Inventory& inventory,
                      const GrantStore::Access& access) const;

  // Makes an active grant survive a power cut. It is slow, and holds up no other pod.
  Status Sync(const Grant& grant) const { return store_.Sync(grant); }

  // Forgets the grants of pods whose containers are gone, and removes their files.
  Status Unprepare(const std::vector<std::string>& pod_uids, Deadline deadline);

  // For a container that must never start.
  Setup Refusal(const Pod& pod, const std::string& reason) const {
    return Setup::Refusing(reason, store_.layout().Pod(pod.uid));
  }

 private:
  void WarnOfSharedCus(const Grant& grant) const;
  void Advise(const Owner& owner, const Grant& grant, const Devices& devices) const;
  Status CheckUnrecorded(const CheckpointEntry& entry, const NodeFacts& facts) const;
  Status WriteMountedFiles(const Grant& grant, const ContainerGrant& container,
                           const Inventory& inventory, Ledgers ledgers,
                           const GrantStore::Access& access) const;
  Status WriteVramTotals(const Grant& grant, const ContainerGrant& container,
                         const Inventory& inventory, const GrantStore::Access& access) const;
  Status WriteHookFiles(const Grant& grant, const ContainerGrant& container, const Devices& devices,
                        const GrantStore::Access& access) const;
  Status RestoreHookFiles(const Grant& grant, const ContainerGrant& container,
                          const Devices& devices, const GrantStore::Access& access) const;

  const Options options_;
  GrantStore& store_;
  kube::Events& events_;
};

}  // namespace amvgpu
