// Keeps a process to a limits file that the plugin rewrites, for a resize or a burst. formats.h
// says how the plugin learns that it has.
//
// A thread of the hook looks at the file four times a second, because a queue's mask can be changed
// only from its own process, and that may make no call for hours.
#pragma once

#include "hook/libamvgpu/process.h"

namespace amvgpu::hook {

// Applies the file's present content. Returns whether that was new.
bool FollowLimits(Process& process);

// Lives for as long as a call into the driver, which may still act on the limits of its start.
class CallUnderLimits {
 public:
  explicit CallUnderLimits(Process& process);
  CallUnderLimits(const CallUnderLimits&) = delete;
  ~CallUnderLimits() { __atomic_fetch_sub(&calls_, 1, __ATOMIC_SEQ_CST); }

 private:
  int& calls_;
};

}  // namespace amvgpu::hook
