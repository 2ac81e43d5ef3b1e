#pragma once

#include <memory>
#include <optional>

#include "daemon/allocation/folder_mount.h"
#include "daemon/dra/options.h"
#include "daemon/dra/runtime_probe.h"

namespace amvgpu {

// The DRA driver gpu.amd.com. It serves while delivery is dra and the node has GPUs, and while pods
// by claim need it. Otherwise it only keeps track of whether it could. Thread-safe.
class DraDriver {
 public:
  DraDriver(DraOptions options, const DraParts& parts);
  ~DraDriver();

  // Whether the node can deliver through DRA, or why not. Nothing until the Node has been read.
  std::optional<Status> support() const;
  const ChangeSignal& changed() const { return changed_; }

  // Under delivery=dra, fails until kubelet has registered the driver. It passes on a node that
  // cannot serve claims, which would otherwise stall a rolling upgrade.
  Status Readiness() const;

 private:
  class Serving;

  Duration Attend();
  bool HasClaimGrants() const;
  bool HasClaimPods() const;
  Status CheckSupport(const NodeVersions& versions, bool has_grants);
  void Publish(const std::optional<Status>& support, const Status& registration);

  const DraOptions options_;
  const DraParts parts_;
  RuntimeProbe runtime_;
  const FolderMount cdi_mount_;
  ChangeSignal changed_;

  mutable Mutex mutex_;
  std::optional<Status> support_ ABSL_GUARDED_BY(mutex_);
  Status registration_ ABSL_GUARDED_BY(mutex_) = Unavailable("the DRA driver is starting");

  Deadline needed_until_;
  log::Problem problem_;
  Worker worker_;  // before serving_, which wakes it
  std::unique_ptr<Serving> serving_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
