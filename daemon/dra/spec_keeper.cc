#include "daemon/dra/spec_keeper.h"

#include "daemon/allocation/claims.h"

namespace amvgpu {

SpecKeeper::SpecKeeper(const DraParts& parts, ClaimPreparer& preparer, PodWaker& waker)
    : parts_(parts), preparer_(preparer), waker_(waker) {
  for (const ChangeSignal* signal :
       {&parts.inventory.changed(), &parts.watcher.pods_changed(), &parts.dmem.changed()}) {
    subscriptions_.push_back(signal->Subscribe([this] { worker_.Wake(); }));
  }
  // In a burst of pod events, this leaves the store's lock to kubelet's calls.
  constexpr Duration kShortestRest{100};
  worker_.Start(
      [this](const std::stop_token& /*stop*/) {
        Keep();
        return std::chrono::seconds(2);
      },
      kShortestRest);
}

void SpecKeeper::Keep() {
  const ClaimPreparer::Restored restored = preparer_.Restore();
  problem_.Report(Message(restored.problem));
  for (const auto& [uid, grant] : restored.ready) {
    if (!restored.claim_ids.contains(grant.claim_id)) continue;
    log::Info("wrote the CDI spec of {}", grant.pod.Text());
    waker_.NoteNewSpec(uid);
  }
  CapSharingPods(restored.ready);
}

// kubelet prepares only for the first pod of a claim. A pod with a sandbox has its cgroup.
void SpecKeeper::CapSharingPods(const Grants& ready) {
  std::set<std::string> capped;
  const SharedPods pods = parts_.watcher.pods_or_none();
  for (const Pod& pod : *pods) {
    const Grant* const grant = Find(ready, pod.uid);
    if (grant == nullptr || !SharesClaims(*grant) || !pod.has_sandbox || pod.deleting) continue;
    if (!capped_.contains(pod.uid)) parts_.dmem.Cap(*grant);
    capped.insert(pod.uid);
  }
  capped_ = std::move(capped);
}

}  // namespace amvgpu
