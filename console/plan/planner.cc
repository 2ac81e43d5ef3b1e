#include "console/plan/planner.h"

#include "api/names.h"
#include "policy/explain.h"
#include "policy/gate.h"
#include "policy/observe.h"
#include "policy/upkeep.h"
#include "policy/writes.h"

namespace amvgpu::console {
namespace {

using State = PlannedPod::State;

// Later than any time in a file. Within a step, the clock stands still.
constexpr Time kNow = 8'000'000'000'000;

}  // namespace

Planner::Planner(Settings settings)
    : cluster_{
          .settings = std::move(settings), .now = kNow, .leading = true, .places_every_pod = true} {
  cluster_.settings.serves_kueue = true;
  cluster_.settings.vacancy_seconds = 0;
}

PlannedPod& Planner::Refuse(ClusterPod pod, std::string reason) {
  return pods_.emplace_back(PlannedPod{std::move(pod), State::kRefused, std::move(reason)});
}

PlannedPod& Planner::Create(ClusterPod pod, bool skips_webhook,
                            std::vector<std::string>& warnings) {
  if (pod.created == 0) pod.created = kNow / 2 + std::ssize(pods_);
  if (pod.started == 0) pod.started = cluster_.now;
  pod.version = 0;
  pod.condition = {};
  if (pod.finished() || pod.deleting) {
    pod.uid = std::to_string(++uids_);
    if (pod.finished()) ObservePod(cluster_, pod);
    return pods_.emplace_back(PlannedPod{std::move(pod), State::kFinished});
  }
  if (!pod.node.empty()) {
    if (const Status booked = BookRunningPod(pod); !booked.ok())
      warnings.push_back(Message(booked));
  } else if (!skips_webhook) {
    const StatusOr<Admission> admission = Receive(cluster_, pod);
    if (!admission.ok()) return Refuse(std::move(pod), Message(admission.status()));
    warnings.insert(warnings.end(), admission->warnings.begin(), admission->warnings.end());
  }
  PlannedPod& planned = pods_.emplace_back(PlannedPod{std::move(pod)});
  Enter(planned);
  return planned;
}

void Planner::Enter(PlannedPod& planned) {
  ClusterPod& pod = planned.pod;
  pod.uid = std::to_string(++uids_);
  pod.gated = pod.node.empty();
  if (pod.gated) pod.annotations.erase(names::kHold);
  pod.phase = pod.gated ? "Pending" : "Running";
  planned.state = pod.gated ? State::kWaiting : State::kRunning;
  if (pod.gated_by_others) planned.reason = "it has a scheduling gate of its own";
  if (pod.gated && WantsDevices(pod) && pod.scheduler != cluster_.settings.scheduler_name) {
    planned.reason = fmt::format("the webhook skips it, so it needs schedulerName: {}",
                                 cluster_.settings.scheduler_name);
    return;
  }
  by_uid_[pod.uid] = &planned;
  if (PodInfo* const tenant = ObservePod(cluster_, pod)) tenant->watched = true;
}

// As the node does under HAMi: on free room, or else as if its cards were idle.
Status Planner::BookRunningPod(ClusterPod& pod) {
  const NodeInfo* const host = cluster_.book.FindHost(pod.node);
  if (host == nullptr || host->uid.empty())
    return Invalid("its node {} is not in the plan", pod.node);
  if (pod.annotations.contains(names::kAllocated)) {
    return BookedUsage(pod).empty() && WantsDevices(pod)
               ? Invalid("{} does not match its containers, so it holds no card", names::kAllocated)
               : OkStatus();
  }
  ASSIGN_OR_RETURN(const GpuRequests gpus, ReadGpuRequests(pod, cluster_.settings.placement));
  for (const auto& [role, request] : gpus.containers) {
    if (request.devices == 0 && request.has_size())
      return Invalid("it gives a slice's size but no {}, so it holds no card", names::kGpu);
  }
  if (!WantsDevices(pod)) return OkStatus();
  const Placement on_free_room = Place(gpus, host->cards, host->claimed.cards);
  const Placement placement = on_free_room.booking
                                  ? on_free_room
                                  : Place(gpus, host->cards, InDeviceOrder(host->cards, {}));
  if (placement.booking) pod.annotations[names::kAllocated] = EncodeBooking(*placement.booking);
  return on_free_room.booking ? OkStatus()
                              : Invalid("it is taken as running, but does not fit {}: {}", pod.node,
                                        on_free_room.fit_error.Text());
}

void Planner::End(PlannedPod& planned, State state) {
  if (planned.is_live() && planned.pod.finished()) {
    ObservePod(cluster_, planned.pod);
  } else if (planned.is_live() || state == State::kRemoved) {
    ForgetPod(cluster_, planned.pod.uid);
  }
  planned.state = state;
}

void Planner::Bind(PlannedPod& planned) {
  const PodInfo& tenant = *cluster_.FindTenant(planned.pod.uid);
  planned.pod.gated = false;
  planned.pod.node = tenant.host->name;
  planned.pod.annotations[names::kAllocated] = tenant.allocated;
  planned.pod.phase = "Running";
  planned.state = State::kRunning;
}

void Planner::CarryOutWrites() {
  while (const std::optional<Write> write = TakeWrite(cluster_)) {
    PlannedPod& planned = *by_uid_.at(write->uid);
    ClusterPod& pod = planned.pod;
    if (const auto* const evict = std::get_if<Evict>(&write->what)) {
      ForgetPod(cluster_, pod.uid);
      ++planned.preemptions;
      planned.preempted_because = evict->message;
      pod.node.clear();
      pod.condition = {};
      pod.init_done = false;
      pod.annotations.erase(names::kAllocated);
      if (WantsDevices(pod)) pod.scheduler = cluster_.settings.scheduler_name;
      Enter(planned);
      continue;
    }
    if (const auto* const hold = std::get_if<WriteReservation>(&write->what)) {
      pod.annotations[names::kHold] = hold->hold;
      if (hold->lift_gate) Bind(planned);
    }
    if (const auto* const condition = std::get_if<WriteCondition>(&write->what))
      pod.condition = condition->explanation.condition;
    FinishWrite(cluster_, *write, std::optional(pod));
  }
}

Status Planner::Settle() {
  constexpr Time kBetweenSteps = 3'600'000;  // longer than any back-off
  Tick(cluster_);
  // The second pass brings the reasons up to date with the first one's admissions.
  for (int pass = 0; pass < 2; ++pass) {
    cluster_.book.NoteNewRoom();
    const std::uint64_t most_uids = uids_ + 100 * pods_.size();
    while (HasDecisionsToMake(cluster_)) {
      Decide(cluster_);
      CarryOutWrites();
      if (uids_ > most_uids)
        return Error(StatusCode::kInternal,
                     "pods pre-empt each other without end; please report this with your files");
    }
  }
  cluster_.now += kBetweenSteps;
  return OkStatus();
}

}  // namespace amvgpu::console
