#include "scheduler/apply/resizing.h"

#include "api/booking.h"
#include "api/names.h"
#include "api/reasons.h"
#include "scheduler/decide/resize.h"

namespace amvgpu {
namespace {

// Makes the cache count the pod at the size of its ResizeInfo.
void Rebook(SchedulerState& state, const PodInfo& pod) {
  const ClusterPod& object = pod.resize->object;
  StatusOr<Allocations> allocations = ReadAllocations(object);
  if (!allocations.ok() || HasOwnClaims(object)) return;
  auto requirements = state.cache.RequirementsOf(object);
  if (*allocations == pod.allocations && requirements == pod.requirements) return;
  state.cache.SetRequirements(pod, std::move(requirements), pod.init_done);
  state.cache.Place(pod, *pod.node, *std::move(allocations), PodState::kBound);
  state.queue.NoteFreeRoom();
}

void WarnOfRefusedResize(SchedulerState& state, const PodInfo& pod, const std::string& why) {
  state.writes.to_warn[pod.uid] = {reasons::kResizeRefused, "The pod keeps its size: " + why};
}

}  // namespace

void NoteResize(SchedulerState& state, const PodInfo& pod, const ClusterPod& object) {
  Owned<ResizeInfo>& info = state.cache.Edit(pod).resize;
  if (!info && !object.annotations.contains(names::kResize) &&
      !object.annotations.contains(names::kResizeStatus))
    return;
  if (!info) info = std::make_unique<ResizeInfo>();
  info->object = object;
  info->written = ReadResizeStatus(object);
  // By revision, and then by state, since a write whose answer was lost may have been overtaken.
  const auto progress = [](const ResizeStatus& it) {
    return std::pair(it.revision, !it.is_resizing());
  };
  if (info->written && info->unwritten && progress(*info->written) >= progress(*info->unwritten))
    info->unwritten.reset();
  if (info->unwritten && info->unwritten->is_resizing())
    SetSize(info->object, info->unwritten->booked);
}

void ReviewResize(SchedulerState& state, const PodInfo& pod) {
  if (!pod.resize || pod.state != PodState::kBound) return;
  ResizeInfo& info = *state.cache.Edit(pod).resize;
  if (info.written) Rebook(state, pod);
  std::optional<ResizeStatus> next = state.leading ? DecideResize(state.cache, pod) : std::nullopt;
  if (!next) return;
  if (next->state == ResizeStatus::State::kRefused) WarnOfRefusedResize(state, pod, next->message);
  if (next->is_resizing()) {
    SetSize(info.object, next->booked);
    Rebook(state, pod);
  }
  info.unwritten = std::move(next);
  state.writes.urgent.Add(pod.uid, state.cache.now());
}

StringMap AnnotationsOf(const ResizeStatus& status) {
  StringMap annotations = {{names::kResizeStatus, EncodeResizeStatus(status)}};
  // For whoever reads only HAMi's annotation.
  if (!status.booked.booking.empty()) annotations[names::kAllocated] = status.booked.booking;
  return annotations;
}

void AbandonResize(SchedulerState& state, const PodInfo& pod, const Status& failure) {
  ResizeInfo& info = *state.cache.Edit(pod).resize;
  // The end of a resize that the node has heard of must be written, however long that takes.
  if (!info.unwritten || (info.written && info.written->is_resizing())) return;
  const ResizeStatus status = *std::move(info.unwritten);
  info.unwritten.reset();
  info.abandoned = status.request;
  WarnOfRefusedResize(state, pod, "the coordinator cannot update it: " + Message(failure));
  if (!status.is_resizing() || pod.state != PodState::kBound) return;
  SetSize(info.object, status.from);
  Rebook(state, pod);
}

}  // namespace amvgpu
