#include "daemon/reporting/idle_reporter.h"

#include "api/names.h"
#include "base/collections.h"

namespace amvgpu {

IdleReporter::IdleReporter(const NodeWatcher& watcher, const UsageWatch& usage)
    : watcher_(watcher),
      usage_(usage),
      on_look_(usage.looked().Subscribe([this] { worker_.Wake(); })) {
  worker_.Start([this](const std::stop_token&) {
    problem_.Report(Message(WithContext(Report(), "cannot report an idle pod")));
    return std::chrono::hours(1);
  });
}

Status IdleReporter::Report() {
  constexpr Time kFirstThreshold = 10'000;
  constexpr Time kLongestThreshold = 300'000;
  const Activities activities = usage_.activities();
  if (activities.looked_at == 0) return OkStatus();  // there has been no look yet
  const SharedPods pods = watcher_.pods_or_none();
  std::erase_if(thresholds_,
                [&](const auto& it) { return FindBy(*pods, &Pod::uid, it.first) == nullptr; });
  Status outcome;
  for (const Pod& pod : *pods) {
    if (pod.finished() || pod.deleting) continue;
    const std::string& reported = ValueOf(pod.annotations, names::kIdleSince);
    const std::optional<Time> since = IdleSince(activities, pod.uid);
    if (since && FormatTime(*since) == reported) continue;
    Time& threshold = thresholds_.try_emplace(pod.uid, kFirstThreshold).first->second;
    const std::string wanted =
        since && pod.phase == "Running" && activities.looked_at >= *since + threshold
            ? FormatTime(*since)
            : "";
    if (wanted == reported) continue;
    const Status status = watcher_.Annotate(pod, {{names::kIdleSince, wanted}}, kube::Soon());
    if (status.code() != StatusCode::kNotFound) outcome.Update(status);
    if (status.ok() && wanted.empty()) threshold = std::min(2 * threshold, kLongestThreshold);
  }
  return outcome;
}

}  // namespace amvgpu
