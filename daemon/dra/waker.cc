#include "daemon/dra/waker.h"

#include "api/names.h"

namespace amvgpu {

PodWaker::PodWaker(const DraParts& parts)
    : watcher_(parts.watcher),
      on_inventory_(parts.inventory.changed().Subscribe([this] { NoteChance(); })) {
  worker_.Start([this](const std::stop_token& stop) { return WakeDuePods(stop); });
}

void PodWaker::NotePrepared(const std::string& uid) {
  const MutexLock lock(mutex_);
  schedule_.NotePrepared(uid);
}

void PodWaker::NoteNewSpec(const std::string& uid) {
  const MutexLock lock(mutex_);
  schedule_.NoteNewSpec(uid);
}

void PodWaker::NoteChance() {
  const MutexLock lock(mutex_);
  schedule_.NoteChance(Clock::now());
}

Duration PodWaker::WakeDuePods(const std::stop_token& stop) {
  constexpr Duration kLookEvery{500};
  const StatusOr<SharedPods> pods = watcher_.pods();
  if (!pods.ok()) return kLookEvery;
  MutexLock lock(mutex_);
  const std::vector<Pod> due = schedule_.TakeDue(**pods, Clock::now());
  lock.unlock();
  Status outcome;
  for (const Pod& pod : due) {
    if (stop.stop_requested()) break;
    const Status status =
        watcher_.Annotate(pod, {{names::kWokenAt, std::to_string(CalendarNow())}}, kube::Soon());
    if (status.ok() || status.code() == StatusCode::kNotFound) continue;
    outcome.Update(WithContext(status, "cannot have kubelet retry pod " + pod.name.Text()));
    const MutexLock putting_back(mutex_);
    schedule_.PutBack(pod.uid);
  }
  if (!due.empty()) problem_.Report(Message(outcome));
  return outcome.ok() ? kLookEvery : 10 * kLookEvery;
}

}  // namespace amvgpu
