#pragma once

#include "daemon/dra/options.h"
#include "daemon/dra/resource_slices.h"

namespace amvgpu {

// Keeps the node's ResourceSlices right. It watches them, because a restarting kubelet deletes
// them. It leaves them when it ends: kubelet deletes them 30 s after the last instance has gone.
class SlicePublisher {
 public:
  SlicePublisher(const DraOptions& options, const DraParts& parts);
  ~SlicePublisher() { worker_.Stop(); }

 private:
  void Remember(const json::value& slice);
  void Forget(const std::string& uid);
  Duration Publish();
  Status Write(const SliceWrites& writes) const;

  const std::string kubelet_dir_;
  const DraParts parts_;
  Mutex mutex_;
  ResourceSlices present_ ABSL_GUARDED_BY(mutex_);
  Deadline next_write_;
  kube::Backoff backoff_{std::chrono::seconds(1), std::chrono::seconds(30)};
  log::Problem problem_;
  Worker worker_;  // before the reflector, which wakes it
  kube::Reflector reflector_;
  ChangeSignal::Subscription on_inventory_;
  ChangeSignal::Subscription on_node_;
};

}  // namespace amvgpu
