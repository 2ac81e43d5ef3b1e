#include "daemon/inventory/state_watch.h"

#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/log.h"

namespace amvgpu {

void StateVerdict::End(const Status& outcome, Deadline now) {
  const bool is_first = !outcome_;
  if (is_first || outcome_->ok()) failing_since_ = now;
  const bool is_stall = outcome.code() == StatusCode::kDeadlineExceeded;
  const bool counts =
      is_stall ? now >= failing_since_ + kStallsFor : is_first || now >= failing_since_ + kFailsFor;
  if (outcome.ok() || counts) problem_ = Message(outcome);
  outcome_ = outcome;
  running_since_.reset();
}

NodeProblem StateVerdict::ProblemAt(Deadline now) const {
  using enum NodeProblem::Reason;
  if (running_since_ && now >= *running_since_ + kStallsFor) {
    return {kStateFolder,
            fmt::format("the state folder {} has not answered for {} s; check its disk, and the "
                        "node's kernel log",
                        folder_, kStallsFor.count())};
  }
  return problem_.empty() ? NodeProblem() : NodeProblem{kStateFolder, problem_};
}

bool StateVerdict::NeedsRestart(Deadline now) const {
  return outcome_ && outcome_->code() == StatusCode::kAborted &&
         now >= failing_since_ + 2 * kFailsFor;
}

StateWatch::StateWatch(std::string folder, FolderCheck check, std::function<void()> on_news)
    : check_(std::move(check)), on_news_(std::move(on_news)), verdict_(std::move(folder)) {
  if (!check_) return;
  Check();
  worker_.Start([this](const std::stop_token&) {
    const NodeProblem before = problem();
    const bool is_quiet = Check();
    if (problem() != before) on_news_();
    return std::chrono::seconds(is_quiet ? 8 : 1);
  });
}

NodeProblem StateWatch::problem() const {
  const MutexLock lock(mutex_);
  return verdict_.ProblemAt(Clock::now());
}

bool StateWatch::Check() {
  MutexLock lock(mutex_);
  verdict_.Begin(Clock::now());
  lock.unlock();
  const StatusOr<bool> is_used = check_();
  const Status& outcome = is_used.status();
  lock.lock();
  verdict_.End(outcome, Clock::now());
  if (!verdict_.NeedsRestart(Clock::now())) return outcome.ok() && !*is_used;
  // kubelet then starts a new container, whose mounts are made afresh.
  log::Warning("stopping, to be restarted: {}", Message(outcome));
  kill(getpid(), SIGTERM);
  return false;
}

}  // namespace amvgpu
