#include "daemon/reporting/pod_reporter.h"

#include <ctime>

#include "api/booking.h"
#include "api/names.h"
#include "api/requests.h"
#include "api/resize.h"
#include "base/collections.h"
#include "daemon/allocation/foreign.h"
#include "daemon/reporting/reports.h"

namespace amvgpu {

PodReporter::PodReporter(Mode mode, CheckpointReader read_checkpoint,
                         const InventoryMonitor& inventory, kube::Client& client,
                         const NodeWatcher& watcher, GrantStore& store, const SliceWatch& slices)
    : mode_(mode),
      read_checkpoint_(std::move(read_checkpoint)),
      inventory_(inventory),
      client_(client),
      watcher_(watcher),
      store_(store),
      slices_(slices) {
  for (const ChangeSignal* signal : {&watcher.pods_changed(), &store.added()})
    subscriptions_.push_back(signal->Subscribe([this] { worker_.Wake(); }));
  for (const ChangeSignal* signal :
       {&watcher.node_changed(), &slices.changed(), &inventory.changed()}) {
    subscriptions_.push_back(signal->Subscribe([this] {
      are_all_due_ = true;
      worker_.Wake();
    }));
  }
  worker_.Start([this](const std::stop_token& stop) {
    const Status status = Report(stop);
    // A conflict means only that the node changed since we read it.
    if (status.code() == StatusCode::kAborted) return Duration(100);
    problem_.Report(Message(status));
    return Duration(std::chrono::seconds(status.ok() ? 3600 : 2));
  });
}

bool PodReporter::Reported::Covers(const Pod& pod, const Grant* grant) const {
  const Pod* const pod_then = FindBy(*pods, &Pod::uid, pod.uid);
  const Grant* const grant_then = Find(grants, pod.uid);
  return pod_then != nullptr && *pod_then == pod &&
         (grant == nullptr || grant_then == nullptr ? grant == grant_then : *grant == *grant_then);
}

Status PodReporter::Report(const std::stop_token& stop) {
  const StatusOr<SharedPods> watched = watcher_.pods();
  if (!watched.ok()) return OkStatus();  // the first list wakes us
  const std::vector<Pod>& pods = **watched;
  ASSIGN_OR_RETURN(Grants grants, store_.Snapshot(kube::Soon()));
  if (are_all_due_.exchange(false)) reported_.reset();
  std::erase_if(written_, [&](const auto& entry) {
    const Pod* const pod = FindBy(pods, &Pod::uid, entry.first);
    return pod == nullptr || pod->annotations != entry.second;
  });
  Status outcome;
  for (const Pod& pod : pods) {
    if (stop.stop_requested()) break;
    const Grant* const grant = Find(grants, pod.uid);
    if (reported_ && reported_->Covers(pod, grant)) continue;
    const Status status = Annotate(pod, grant);
    if (status.code() != StatusCode::kNotFound)
      outcome.Update(WithContext(status, "cannot annotate pod " + pod.name.Text()));
  }
  // Even if its holder could not be annotated: the lock blocks every other pod.
  outcome.Update(ReleaseLockIfDue(pods, grants));
  reported_ = outcome.ok() ? std::optional(Reported{*watched, std::move(grants)}) : std::nullopt;
  return outcome;
}

Status PodReporter::Annotate(const Pod& pod, const Grant* grant) {
  // Once a pod has its start time, an Allocate of ours would have left a grant.
  const bool is_uncounted = grant == nullptr && pod.has_start_time && !pod.finished() &&
                            !pod.is_mirror && WantsDevices(pod) &&
                            !pod.annotations.contains(names::kAllocated);
  const std::string layers = grant == nullptr ? "" : slices_.LayersOf(*grant);
  ASSIGN_OR_RETURN(PodReport report, is_uncounted
                                         ? ReportForeign(pod)
                                         : ReportFor(pod, grant, layers, std::time(nullptr)));
  if (grant != nullptr && mode_ == Mode::kHami) {
    if (const std::string booking = BookingWithEmptySlots(pod); !booking.empty())
      report.annotations.emplace(names::kAllocated, booking);
  }
  if (report.empty() || written_.contains(pod.uid)) return OkStatus();
  const json::value patch = kube::MetadataPatch(report.annotations, pod.uid, report.labels);
  ASSIGN_OR_RETURN(const json::value after,
                   client_.MergePatch(kube::PodPath(pod.name), patch, kube::Soon()));
  Pod written = ReadPod(after);
  if (mode_ == Mode::kCoordinator) ApplySizeInEffect(written);
  if (written.annotations != pod.annotations) written_[pod.uid] = pod.annotations;
  return OkStatus();
}

StatusOr<PodReport> PodReporter::ReportForeign(const Pod& pod) const {
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, read_checkpoint_());
  const std::string booking = BookWholeCards(pod, checkpoint, *inventory_.inventory());
  if (booking.empty()) return PodReport();
  return PodReport{{{names::kAllocated, booking}, {names::kAssignedNode, pod.node}}};
}

Status PodReporter::ReleaseLockIfDue(const std::vector<Pod>& pods, const Grants& grants) {
  const std::optional<ClusterNode> node = watcher_.node();
  if (!node || !ShouldReleaseLock(*node, pods, grants)) return OkStatus();
  return WithContext(RemoveAnnotation(client_, *node, names::kNodeLock),
                     "cannot release HAMi's lock");
}

}  // namespace amvgpu
