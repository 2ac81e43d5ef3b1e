#pragma once

#include <functional>
#include <optional>

#include "api/node_status.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "base/status.h"
#include "base/worker.h"

namespace amvgpu {

// Decides from the checks of the state folder whether the node can serve. No I/O.
class StateVerdict {
 public:
  // A failure must last this long, so that a disk that is full for a moment withdraws no card.
  static constexpr auto kFailsFor = std::chrono::seconds(2);
  // The same for a check that does not return or finds the lock taken, as on a busy node.
  static constexpr auto kStallsFor = std::chrono::seconds(15);

  explicit StateVerdict(std::string folder) : folder_(std::move(folder)) {}

  void Begin(Deadline now) { running_since_ = now; }
  // kDeadlineExceeded stands for a taken lock. Another failure of the first check counts at once.
  void End(const Status& outcome, Deadline now);

  NodeProblem ProblemAt(Deadline now) const;
  // The folder has been out of reach (kAborted) for long enough that the node has said so.
  bool NeedsRestart(Deadline now) const;

 private:
  std::string folder_;
  std::optional<Deadline> running_since_;
  std::optional<Status> outcome_;
  Deadline failing_since_;
  std::string problem_;
};

// Runs the check on a thread of its own, because a hung disk blocks it: every second while pods
// have files there or it fails, and otherwise less often. Thread-safe.
class StateWatch {
 public:
  // Gives whether pods have files in the folder.
  using FolderCheck = std::function<StatusOr<bool>()>;

  // Returns after the first check. `check` may be empty. `on_news` is called from another thread.
  StateWatch(std::string folder, FolderCheck check, std::function<void()> on_news);

  NodeProblem problem() const;

 private:
  // Returns whether the folder is well, and unused.
  bool Check();

  const FolderCheck check_;
  const std::function<void()> on_news_;
  mutable Mutex mutex_;
  StateVerdict verdict_ ABSL_GUARDED_BY(mutex_);
  Worker worker_;
};

}  // namespace amvgpu
