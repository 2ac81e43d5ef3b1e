#include "daemon/dra/wake_schedule.h"

#include <algorithm>
#include <utility>

#include "base/collections.h"

namespace amvgpu {

void WakeSchedule::NoteChance(Deadline now) {
  for (auto& [uid, waiting] : pods_) {
    if (!waiting.due) continue;
    // A pod in its first pause is probably being started.
    if (waiting.pause > kFirstPause) waiting.due = now;
    waiting.pause = kFirstPause;
  }
}

std::vector<Pod> WakeSchedule::TakeDue(const std::vector<Pod>& pods, Deadline now) {
  std::erase_if(pods_,
                [&](const auto& entry) { return FindBy(pods, &Pod::uid, entry.first) == nullptr; });
  std::vector<Pod> due;
  for (const Pod& pod : pods) {
    if (IsByClaim(pod) && !pod.finished() && !pod.deleting && IsDue(pod, pods_[pod.uid], now))
      due.push_back(pod);
  }
  return due;
}

bool WakeSchedule::IsDue(const Pod& pod, Waiting& waiting, Deadline now) {
  const bool has_new_spec = std::exchange(waiting.has_new_spec, false);
  if (pod.has_sandbox) {
    waiting = {};  // after a reboot it must be prepared again
    return has_new_spec && std::ranges::any_of(pod.containers, [](const Container& it) {
             return !it.waiting_reason.empty();
           });
  }
  if (waiting.is_prepared) return has_new_spec;
  if (!waiting.due) waiting.due = now + waiting.pause;
  if (has_new_spec) waiting.pause = kFirstPause;
  if (!has_new_spec && now < *waiting.due) return false;
  waiting.pause *= 2;
  waiting.due = waiting.pause > kLongestPause ? Deadline::max() : now + waiting.pause;
  return true;
}

}  // namespace amvgpu
