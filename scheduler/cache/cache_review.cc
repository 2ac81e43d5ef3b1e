#include "scheduler/cache/cache.h"

namespace amvgpu {

bool IsSettled(const PodInfo& pod) {
  if (pod.state != PodState::kBound || pod.leaves_by != 0 || pod.is_deleted() || pod.is_lost ||
      pod.waiting || pod.resize || pod.idle_since != 0 || pod.workload == nullptr)
    return false;
  const Workload& workload = *pod.workload;
  const QueueAssignment& assignment = workload.assignment();
  if (assignment.awaits_owner || assignment.yields_until != 0) return false;
  const bool has_min_run = workload.queue != nullptr && workload.queue->spec.min_run_seconds > 0;
  return workload.is_gang() ||
         (assignment.time_limit == 0 && workload.backoff_until == 0 &&
          workload.idleness == Idleness::kBusy && (!has_min_run || workload.min_run_is_over));
}

std::vector<const Workload*> Cache::WorkloadsToReview() const {
  std::vector<const Workload*> workloads;
  for (const PodInfo* pod : to_review_) {
    if (!pod->workload->is_gang()) workloads.push_back(pod->workload);
  }
  for (const auto& [key, gang] : gangs_) workloads.push_back(gang);
  return workloads;
}

void Cache::ForgetSettledPods() {
  for (size_t i = to_review_.size(); i-- > 0;) {
    if (IsSettled(*to_review_[i])) DropFromReview(*to_review_[i]);
  }
}

void Cache::NoteForReview(const PodInfo& pod) {
  if (pod.place_in_review >= 0) return;
  Writable(pod).place_in_review = static_cast<std::int32_t>(to_review_.size());
  to_review_.push_back(&pod);
}

void Cache::DropFromReview(const PodInfo& pod) {
  if (pod.place_in_review < 0) return;
  Writable(*to_review_.back()).place_in_review = pod.place_in_review;
  to_review_[pod.place_in_review] = to_review_.back();
  to_review_.pop_back();
  Writable(pod).place_in_review = -1;
}

}  // namespace amvgpu
