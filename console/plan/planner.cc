#include "console/plan/planner.h"

#include "api/booking.h"
#include "api/names.h"
#include "api/requests.h"
#include "api/resource_claim.h"
#include "base/collections.h"
#include "scheduler/decide/gating.h"
#include "scheduler/fit/explain.h"

namespace amvgpu::console {
namespace {

using State = PlannedPod::State;

Settings ForPlan(Settings settings) {
  settings.is_plan = settings.serves_kueue = true;
  settings.vacancy_seconds = settings.group_timeout_seconds = 0;
  return settings;
}

ObjectKey KeyOfClaimObject(const std::string& kind, const std::string& ns,
                           const std::string& name) {
  return {kind, kind == "DeviceClass" ? "" : ns, name};
}

// The node confirms a resize at once.
void AnnotateAsNodeWould(const StringMap& annotations, ClusterPod& pod) {
  for (const auto& [key, value] : annotations) {
    pod.annotations[key] = value;
    if (value.empty()) pod.annotations.erase(key);
  }
  if (const std::optional<ResizeStatus> status = ReadResizeStatus(pod))
    pod.annotations[names::kResizeApplied] = EncodeResizeReport({status->revision});
  pod.is_resized |= ApplyBookedSize(pod);
}

}  // namespace

void ForgetPlacement(ClusterPod& pod) {
  pod.node.clear();
  pod.condition = {};
  pod.init_done = false;
  for (const char* key : {names::kAllocated, names::kMoveTo}) pod.annotations.erase(key);
  for (const char* key : names::kStateOfRunningPod) pod.annotations.erase(key);
}

Planner::Planner(Settings settings) : scheduler_(ForPlan(std::move(settings))) {
  scheduler_.SetTime(1);  // 0 stands for no time at all
  scheduler_.StartLeading();
}

void Planner::AdvanceTo(Time newest) {
  scheduler_.SetTime(std::max(cache().now(), newest));
  scheduler_.Tick();
  CarryOutWrites();
  scheduler_.EndBackoffs();
}

PlannedPod& Planner::Refuse(ClusterPod pod, std::string reason) {
  return pods_.emplace_back(PlannedPod{std::move(pod), State::kRefused, std::move(reason)});
}

void Planner::UpdateClaimObject(const std::string& kind, const json::value& object) {
  claim_objects_[KeyOfClaimObject(kind, AsString(At(object, {"metadata", "namespace"})),
                                  AsString(At(object, {"metadata", "name"})))] = object;
}

StatusOr<std::string> Planner::PassWebhook(ClusterPod& pod,
                                           std::vector<std::string>& warnings) const {
  std::string missing;
  const ClaimLookup lookup = [&](const std::string& kind, const std::string& name) {
    const json::value* const object =
        Find(claim_objects_, KeyOfClaimObject(kind, pod.name.ns, name));
    if (object == nullptr && (kind != "DeviceClass" || name != names::kDriver))
      missing = kind + " " + name;
    return object;
  };
  ASSIGN_OR_RETURN(const PodMutation mutation, ReviewNewPod(cache(), pod, lookup));
  warnings.insert(warnings.end(), mutation.warnings.begin(), mutation.warnings.end());
  for (const auto& [key, value] : mutation.add_annotations) pod.annotations[key] = value;
  return mutation.add_claims_gate ? missing : std::string();
}

PlannedPod& Planner::Create(ClusterPod pod, bool skips_webhook,
                            std::vector<std::string>& warnings) {
  if (pod.created == 0) {
    // Each gets a millisecond of its own, so that it keeps its place when it is pre-empted.
    scheduler_.SetTime(cache().now() + 1);
    pod.created = cache().now();
  }
  if (pod.started == 0 || pod.started > cache().now()) pod.started = cache().now();
  pod.version = 0;
  pod.condition = {};
  if (pod.finished() || pod.deleting) {
    pod.uid = std::to_string(++uids_);
    if (pod.finished()) scheduler_.UpdatePod(pod);
    return pods_.emplace_back(PlannedPod{std::move(pod), State::kFinished});
  }
  std::string missing;
  if (!pod.node.empty()) {
    if (const Status booked = BookRunningPod(pod); !booked.ok())
      warnings.push_back(Message(booked));
  } else if (!skips_webhook) {
    const StatusOr<std::string> passed = PassWebhook(pod, warnings);
    if (!passed.ok()) return Refuse(std::move(pod), Message(passed.status()));
    missing = *passed;
  }
  pod.gated_by_others |= !missing.empty();
  PlannedPod& planned = pods_.emplace_back(PlannedPod{std::move(pod)});
  Enter(planned);
  planned.awaits_claims = !missing.empty();
  if (planned.awaits_claims) planned.reason = "the plan has no " + missing;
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
  if (pod.gated && WantsDevices(pod) && !cache().settings().IsOwnScheduler(pod.scheduler)) {
    planned.reason = fmt::format("the webhook skips it, so it needs schedulerName: {}",
                                 cache().settings().scheduler_name);
    return;
  }
  by_uid_[pod.uid] = &planned;
  scheduler_.UpdatePod(pod);
}

// As the node does under HAMi: on free room, or else as if its cards were idle.
Status Planner::BookRunningPod(ClusterPod& pod) {
  const NodeInfo* const node = cache().FindNode(pod.node);
  if (node == nullptr || node->uid.empty())
    return Invalid("its node {} is not in the plan", pod.node);
  if (pod.annotations.contains(names::kAllocated)) {
    return !ReadAllocations(pod).ok() && WantsDevices(pod)
               ? Invalid("{} does not match its containers, so it holds no card", names::kAllocated)
               : OkStatus();
  }
  ASSIGN_OR_RETURN(const GpuRequests gpus, ReadGpuRequests(pod, cache().settings().placement));
  for (const auto& [role, request] : gpus.containers) {
    if (request.devices == 0 && request.has_size())
      return Invalid("it gives a slice's size but no {}, so it holds no card", names::kGpu);
  }
  if (!WantsDevices(pod)) return OkStatus();
  const DeviceUsages& usages = node->requested.devices;
  if (const Placement placement = PlaceEvenIfFull(gpus, node->offer, usages); placement.fits())
    pod.annotations[names::kAllocated] = EncodeBooking(placement.allocations);
  const std::optional<FitError> error = CheckFit(gpus, node->offer, usages);
  return error ? Invalid("it is taken as running, but does not fit {}: {}", pod.node, error->Text())
               : OkStatus();
}

void Planner::End(PlannedPod& planned, State state) {
  if (planned.is_live() && planned.pod.finished()) {
    scheduler_.UpdatePod(planned.pod);
  } else if (planned.is_live() || state == State::kRemoved) {
    scheduler_.RemovePod(planned.pod.uid);
  }
  planned.state = state;
}

void Planner::Restart(PlannedPod& planned, const Evict& evict) {
  ClusterPod& pod = planned.pod;
  scheduler_.RemovePod(pod.uid);
  ++(evict.is_move ? planned.moves : planned.preemptions);
  (evict.is_move ? planned.moved_because : planned.preempted_because) = evict.message;
  ForgetPlacement(pod);
  if (evict.is_final) {
    planned.state = State::kWaiting;
    planned.reason = "it is stopped for good";
    return;
  }
  if (WantsDevices(pod)) pod.scheduler = cache().settings().scheduler_name;
  Enter(planned);
}

void Planner::Bind(PlannedPod& planned) {
  const PodInfo& info = *cache().FindPod(planned.pod.uid);
  planned.pod.gated = false;
  planned.pod.node = info.node->name;
  planned.pod.annotations[names::kAllocated] = EncodeBooking(info.allocations);
  planned.pod.phase = "Running";
  planned.state = State::kRunning;
}

void Planner::CarryOutWrites() {
  while (const std::optional<Write> write = scheduler_.TakeWrite()) {
    PlannedPod& planned = *by_uid_.at(write->uid);
    ClusterPod& pod = planned.pod;
    if (const auto* const warn = std::get_if<Warn>(&write->what)) {
      warnings_.emplace_back(pod.name, warn->what.message);
      continue;
    }
    if (const auto* const evict = std::get_if<Evict>(&write->what)) {
      Restart(planned, *evict);
      continue;
    }
    if (const auto* const annotate = std::get_if<Annotate>(&write->what))
      AnnotateAsNodeWould(annotate->annotations, pod);
    if (const auto* const reservation = std::get_if<WriteReservation>(&write->what)) {
      pod.annotations[names::kHold] = reservation->annotation;
      if (reservation->lift_gate) Bind(planned);
    }
    if (const auto* const condition = std::get_if<WriteCondition>(&write->what))
      pod.condition = condition->explanation.condition;
    scheduler_.FinishWrite(*write, std::optional(pod));
  }
}

Status Planner::Settle() {
  scheduler_.Tick();
  CarryOutWrites();
  // The second pass brings the reasons up to date with the first one's admissions.
  for (int pass = 0; pass < 2; ++pass) {
    scheduler_.RetryAll();
    const std::uint64_t most_uids = uids_ + 100 * pods_.size();
    while (scheduler_.HasWork()) {
      scheduler_.ScheduleOne();
      CarryOutWrites();
      if (uids_ > most_uids)
        return Error(StatusCode::kInternal,
                     "pods pre-empt each other without end; please report this with your files");
    }
  }
  CarryOutWrites();
  return OkStatus();
}

}  // namespace amvgpu::console
