#pragma once

#include "daemon/dra/claim_preparer.h"
#include "daemon/dra/waker.h"

namespace amvgpu {

// Has the grants and CDI specs of pods by claim restored: at its start, on every change of the
// node's devices or pods, and every few seconds for files that were lost.
class SpecKeeper {
 public:
  SpecKeeper(const DraParts& parts, ClaimPreparer& preparer, PodWaker& waker);

 private:
  void Keep();
  void CapSharingPods(const Grants& ready);

  const DraParts parts_;
  ClaimPreparer& preparer_;
  PodWaker& waker_;
  std::set<std::string> capped_;  // pod UIDs
  log::Problem problem_;
  Worker worker_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
