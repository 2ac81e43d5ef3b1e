// When to make kubelet try a pod again. On its own it waits for over a minute after a claim could
// not be prepared, but it looks at a pod at once when an annotation changes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"
#include "base/clock.h"

namespace amvgpu {

// Not thread-safe.
class WakeSchedule {
 public:
  // The pod now waits for something other than our driver.
  void NotePrepared(const std::string& uid) { pods_[uid].is_prepared = true; }

  // A container that lacked its CDI spec can be created now.
  void NoteNewSpec(const std::string& uid) { pods_[uid].has_new_spec = true; }

  // What made a call fail may have gone, so the pauses start again.
  void NoteChance(Deadline now);

  // Of the node's pods, those to wake now. The pause doubles each time, and the waking ends once
  // kubelet's own retry is as quick.
  std::vector<Pod> TakeDue(const std::vector<Pod>& pods, Deadline now);

  // The pod was due, but could not be annotated.
  void PutBack(const std::string& uid) { NoteNewSpec(uid); }

 private:
  static constexpr Duration kFirstPause{3000};
  static constexpr Duration kLongestPause{60'000};

  struct Waiting {
    std::optional<Deadline> due;
    Duration pause = kFirstPause;
    bool is_prepared = false;
    bool has_new_spec = false;
  };

  static bool IsDue(const Pod& pod, Waiting& waiting, Deadline now);

  std::map<std::string, Waiting> pods_;  // by UID
};

}  // namespace amvgpu
