#include "daemon/resizing/slice_controller.h"

#include <thread>

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "daemon/allocation/decide.h"
#include "daemon/resizing/burst_step.h"
#include "daemon/resizing/resize_step.h"
#include "hardware/kfd_usage.h"

namespace amvgpu {
namespace {

constexpr Duration kWhileChanging{150};
constexpr Duration kWhileBursting{1000};
constexpr std::chrono::seconds kTimeToShrink{10};

bool HasStaleCeiling(const Grant& grant, const Pod& pod, const Inventory& inventory) {
  for (const ContainerGrant& container : grant.containers) {
    for (const DeviceGrant& card : container.cards) {
      const OfferedDevice* const device = FindById(inventory, card.id);
      if (device != nullptr && container.is_elastic() &&
          card.ceiling != CeilingOf(pod, device->info))
        return true;
    }
  }
  return false;
}

// `pod` is null if it has been deleted.
bool MayChange(const Grant& grant, const Pod* pod, const Inventory& inventory) {
  if (pod != nullptr && pod->finished()) return false;
  return IsBursting(grant) || IsOnTrial(grant) ||
         (pod != nullptr &&
          (ReadBurstLimit(*pod) || OpenResizeOf(*pod) || HasStaleCeiling(grant, *pod, inventory)));
}

}  // namespace

SliceController::SliceController(HardwareSources hardware, CheckpointReader read_checkpoint,
                                 const Parts& parts)
    : hardware_(std::move(hardware)),
      read_checkpoint_(std::move(read_checkpoint)),
      parts_(parts),
      meter_(hardware_, parts.dmem.cgroup_root()) {
  for (const ChangeSignal* signal : {&parts.watcher.pods_changed(), &parts.store.added()})
    subscriptions_.push_back(signal->Subscribe([this] { worker_.Wake(); }));
  worker_.Start([this](const std::stop_token&) {
    const StatusOr<Duration> rest = RunRound();
    problem_.Report(Message(WithContext(rest.status(), "cannot resize slices")));
    // In a burst of pod events, this leaves the store's lock to kubelet's calls.
    if (may_have_work_) std::this_thread::sleep_for(Duration(50));
    return rest.value_or(kWhileBursting);
  });
}

StatusOr<Duration> SliceController::RunRound() {
  constexpr std::chrono::hours kUntilWoken{1};
  if (!may_have_work_ &&
      !parts_.watcher.SomePodHas({names::kResizeStatus, names::kBurstLimit, names::kMaxMemory}))
    return kUntilWoken;
  Round round{parts_.inventory.inventory()};
  const StatusOr<SharedPods> pods = parts_.watcher.pods();
  if (!pods.ok()) return kUntilWoken;  // the first list wakes us
  round.pods = **pods;
  ASSIGN_OR_RETURN(round.grants, parts_.store.Snapshot(kube::Soon()));
  const Status refused = RefusePodsWithoutGrant(round);
  std::erase_if(round.grants, [&](const auto& it) {
    return !MayChange(it.second, FindBy(round.pods, &Pod::uid, it.first), *round.inventory);
  });
  const auto has_ended = [&](const auto& it) { return !round.grants.contains(it.first); };
  std::erase_if(attempts_, has_ended);
  std::erase_if(in_the_way_since_, has_ended);
  may_have_work_ = !round.grants.empty();
  if (!may_have_work_) return refused.ok() ? StatusOr<Duration>(kUntilWoken) : refused;

  Read(round);
  RETURN_IF_ERROR(Step(round));
  Status status = Enforce(round);
  status.Update(refused);
  bool is_changing = !round.changed.empty() || !round.in_the_way.empty();
  for (const Pod& pod : round.pods) {
    const Grant* const grant = Find(round.grants, pod.uid);
    if (grant == nullptr) continue;
    is_changing |= OpenResizeOf(pod).has_value() || (!round.reading.pods[pod.uid].is_acknowledged &&
                                                     round.reading.pods[pod.uid].obstacle.empty());
    for (const Status& reported : {ReportResize(round, pod, *grant), ReportBurst(round, pod)}) {
      if (reported.code() != StatusCode::kNotFound) status.Update(reported);
    }
  }
  RETURN_IF_ERROR(status);
  return is_changing ? kWhileChanging : kWhileBursting;
}

Status SliceController::RefusePodsWithoutGrant(const Round& round) {
  Status status;
  for (const Pod& pod : round.pods) {
    if (round.grants.contains(pod.uid)) continue;
    if (const std::optional<ResizeReport> refusal = RefuseResizeWithoutGrant(pod))
      status.Update(parts_.watcher.Annotate(
          pod, {{names::kResizeApplied, EncodeResizeReport(*refusal)}}, kube::Soon()));
  }
  return status;
}

// The acknowledgements come first: only memory that is measured after them cannot grow again.
void SliceController::Read(Round& round) {
  round.cgroups = FindPodCgroups(parts_.dmem.cgroup_root());
  std::set<std::string> uids;
  for (const auto& [uid, grant] : round.grants) {
    round.reading.pods[uid] = ReadLimitsFiles(grant, *round.inventory, parts_.store.FilesOf(grant),
                                              Find(round.cgroups, uid), hardware_.proc_root);
    uids.insert(uid);
  }
  const ShortageWatch shortage;
  AddUse(meter_.Measure(GpusOf(*round.inventory), uids), round.grants, round.pods, round.reading);
  round.reading.is_measured = HasKfdUsage(hardware_.sysfs_root);
  if (!shortage.happened()) return;
  for (auto& [uid, reading] : round.reading.pods) reading.is_acknowledged = false;
}

Status SliceController::Step(Round& round) {
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, read_checkpoint_());
  ASSIGN_OR_RETURN(GrantStore::Access access, parts_.store.Lock(kube::Soon()));
  const NodeFacts facts{*round.inventory, round.pods, checkpoint};
  std::erase_if(round.grants, [&](const auto& it) { return !access.grants().contains(it.first); });
  const auto keep = [&](const Grant& grant) {
    if (access.grants().at(grant.pod_uid) == grant) return false;
    access.Update(grant);
    round.changed.insert(grant.pod_uid);
    round.reading.pods.at(grant.pod_uid).is_acknowledged = false;
    return true;
  };
  for (auto& [uid, grant] : round.grants) {
    // What was read is of no use if the grant has changed since.
    if (std::exchange(grant, access.grants().at(uid)) != grant)
      round.reading.pods.at(uid).is_acknowledged = false;
    const Pod* const pod = FindBy(round.pods, &Pod::uid, uid);
    const std::optional<ResizeStatus> order = pod == nullptr ? std::nullopt : OpenResizeOf(*pod);
    if (!order) {
      keep(grant = WithoutTrial(grant));
      continue;
    }
    Attempt& attempt = attempts_[uid];
    if (attempt.revision != order->revision) attempt = {order->revision, Clock::now()};
    if (grant.resize_revision >= order->revision) continue;
    grant = StepResize(
        grant, *pod, *order,
        {*round.inventory, ListHolders(access.grants(), facts), round.reading.pods.at(uid),
         round.reading.is_measured, -TimeLeft(attempt.since)});
    if (keep(grant)) attempt.since = Clock::now();
  }
  round.in_the_way =
      StepBursts(round.grants, {*round.inventory, round.pods, ListHolders(access.grants(), facts),
                                round.reading, parts_.dmem.headroom()});
  for (const auto& [uid, grant] : round.grants) keep(grant);
  return OkStatus();
}

// The caps go first, so that the hook never allows what the kernel would refuse.
Status SliceController::Enforce(const Round& round) {
  for (const auto& [uid, grant] : round.grants) parts_.dmem.Follow(grant, round.cgroups);
  ASSIGN_OR_RETURN(const GrantStore::Access access, parts_.store.Lock(kube::Soon()));
  Status status;
  for (const auto& [uid, stepped] : round.grants) {
    if (const Grant* const grant = Find(access.grants(), uid))
      status.Update(WithContext(parts_.preparer.UpdateLimits(*grant, *round.inventory, access),
                                grant->pod.Text()));
  }
  return status;
}

Status SliceController::ReportResize(const Round& round, const Pod& pod, const Grant& grant) {
  // A process that is stopped takes up a larger size whenever it runs again.
  constexpr std::chrono::seconds kGrowthIsAwaitedFor{1};
  const std::optional<ResizeStatus> order = OpenResizeOf(pod);
  if (!order || grant.resize_revision != order->revision) return OkStatus();
  const PodReading& reading = round.reading.pods.at(pod.uid);
  const bool has_new_size =
      reading.is_acknowledged ||
      (reading.files_are_current && Clock::now() > attempts_[pod.uid].since + kGrowthIsAwaitedFor);
  if (grant.resize_refusal.empty() && !has_new_size && reading.obstacle.empty()) return OkStatus();
  // The coordinator resells what the slice has given up, so a power cut must not bring that back.
  RETURN_IF_ERROR(parts_.preparer.Sync(grant));
  log::Info("{} {}", grant.resize_refusal.empty() ? "resized" : "did not resize", pod.name.Text());
  return parts_.watcher.Annotate(
      pod, {{names::kResizeApplied, EncodeResizeReport(ReportOfResize(grant))}}, kube::Soon());
}

Status SliceController::ReportBurst(const Round& round, const Pod& pod) {
  // A process takes a moment to acknowledge a lower limit, even if it holds nothing beyond that.
  constexpr std::chrono::seconds kWarnsAfter{1};
  const std::string* const demand = Find(round.in_the_way, pod.uid);
  const bool is_marked = pod.annotations.contains(names::kBurstOverdue);
  if (demand == nullptr) {
    in_the_way_since_.erase(pod.uid);
    return is_marked && !pod.deleting
               ? parts_.watcher.Annotate(pod, {{names::kBurstOverdue, ""}}, kube::Soon())
               : OkStatus();
  }
  const Deadline warned =
      in_the_way_since_.try_emplace(pod.uid, Clock::now()).first->second + kWarnsAfter;
  if (Clock::now() < warned || is_marked) return OkStatus();
  if (Clock::now() >= warned + kTimeToShrink)
    return parts_.watcher.Annotate(pod, {{names::kBurstOverdue, *demand}}, kube::Soon());
  parts_.events.WarnPod(
      pod.name, pod.uid, reasons::kBurstReclaimed,
      fmt::format("The memory that this pod has burst into is needed: within {} seconds, {}. "
                  "Otherwise the pod is evicted.",
                  kTimeToShrink.count(), *demand));
  return OkStatus();
}

}  // namespace amvgpu
