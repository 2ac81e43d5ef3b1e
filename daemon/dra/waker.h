#pragma once

#include "daemon/dra/options.h"
#include "daemon/dra/wake_schedule.h"

namespace amvgpu {

// Annotates the pods that WakeSchedule names. Thread-safe.
class PodWaker {
 public:
  explicit PodWaker(const DraParts& parts);

  // As in WakeSchedule.
  void NotePrepared(const std::string& uid);
  void NoteNewSpec(const std::string& uid);
  void NoteChance();

 private:
  Duration WakeDuePods(const std::stop_token& stop);

  const NodeWatcher& watcher_;
  Mutex mutex_;
  WakeSchedule schedule_ ABSL_GUARDED_BY(mutex_);
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_inventory_;
};

}  // namespace amvgpu
