#include "daemon/deviceplugin/admitting.h"

#include <algorithm>
#include <optional>
#include <thread>

namespace amvgpu {
namespace {

// A dead connection must not use up all the time.
constexpr auto kEachAttemptWithin = std::chrono::seconds(3);
constexpr Duration kRetryEvery{100};

StatusOr<Admitting> IdentifyAmong(StatusOr<SharedPods> pods, const SharedRecords& records) {
  RETURN_IF_ERROR(pods.status());
  ASSIGN_OR_RETURN(Identified identified, Identify(records->known, records->checkpoint, **pods));
  return Admitting{std::move(identified), *std::move(pods), records};
}

// Sets `by_watch` if only the API server's silence is in the way.
StatusOr<Admitting> TryToFind(const SharedRecords& records, const NodeWatcher& watcher,
                              Deadline deadline, std::optional<Admitting>& by_watch) {
  by_watch.reset();
  // Names first: a pod that arrives in between must not pass for one without GPUs.
  const std::set<PodName> names = watcher.names();
  StatusOr<Admitting> cached = IdentifyAmong(watcher.pods(), records);
  if (cached.ok() && IsBeyondDoubt(cached->identified, records->known, records->checkpoint,
                                   *cached->pods, names)) {
    const Pod& pod = cached->identified.pod;
    const StatusOr<Pod> now = watcher.ReadPodNow(pod.name, deadline);
    if (now.ok() && now->uid == pod.uid && !now->finished() && !now->has_start_time &&
        now->annotations == pod.annotations)
      return cached;
    if (now.status().code() == StatusCode::kUnavailable) {
      by_watch = *std::move(cached);
      return now.status();
    }
  }
  return IdentifyAmong(watcher.ReadPodsNow(deadline), records);
}

}  // namespace

StatusOr<SharedRecords> AskKubelet(const std::string& kubelet_dir, Deadline deadline) {
  KubeletRecords records;
  ASSIGN_OR_RETURN(records.known, ListKubeletPods(kubelet_dir, deadline));
  ASSIGN_OR_RETURN(records.checkpoint, ReadCheckpoint(kubelet_dir));
  return std::make_shared<const KubeletRecords>(std::move(records));
}

StatusOr<Admitting> FindAdmitting(const std::string& kubelet_dir, const SharedRecords& at_hand,
                                  const NodeWatcher& watcher, Deadline deadline) {
  const auto end_of_attempt = [&] { return std::min(After(kEachAttemptWithin), deadline); };
  std::optional<Admitting> by_watch;
  if (at_hand) {
    StatusOr<Admitting> admitting = TryToFind(at_hand, watcher, end_of_attempt(), by_watch);
    if (admitting.ok()) return admitting;
  }
  for (;; std::this_thread::sleep_for(kRetryEvery)) {
    const Deadline until = end_of_attempt();
    const StatusOr<SharedRecords> records = AskKubelet(kubelet_dir, until);
    StatusOr<Admitting> admitting =
        records.ok() ? TryToFind(*records, watcher, until, by_watch) : records.status();
    if (admitting.ok() || admitting.status().code() == StatusCode::kNotFound) return admitting;
    if (After(2 * kRetryEvery) < deadline) continue;
    // Better than failing the pod for good: PreStartContainer checks the pod's UID.
    if (by_watch) return *std::move(by_watch);
    return admitting;
  }
}

StatusOr<Admitting> GuessAdmitting(const SharedRecords& records, const NodeWatcher& watcher,
                                   Deadline deadline) {
  StatusOr<Admitting> cached = IdentifyAmong(watcher.pods(), records);
  if (cached.ok()) return cached;
  return IdentifyAmong(watcher.ReadPodsNow(deadline), records);
}

}  // namespace amvgpu
