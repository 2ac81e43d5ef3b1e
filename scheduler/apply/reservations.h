// The life of a reservation: from the decision, through the victims' leaving, to its use or its
// end.
#pragma once

#include <string>
#include <vector>

#include "api/reservation.h"
#include "scheduler/apply/state.h"

namespace amvgpu {

// Puts the workload into the scheduling queue or takes it out, as its pods' states demand.
void Requeue(SchedulerState& state, const Workload& workload);

// Changes the state of a pod that is not bound, and schedules the writes that follow from that.
void MoveUnbound(SchedulerState& state, const PodInfo& pod, PodState to);

void SetExplanation(SchedulerState& state, const PodInfo& pod,
                    std::shared_ptr<const Explanation> explanation);

// For a pod that has just been placed. Its whole gang waits for `victims_in_all` pods.
void StartReservation(SchedulerState& state, const PodInfo& pod, std::vector<std::string> victims,
                      size_t victims_in_all);

// The pod waits again. If it is nominated, so do the nominated pods of its gang.
void DropReservation(SchedulerState& state, const PodInfo& pod);

// Assumes the workload's nominated pods once all their victims are gone, and drops reservations
// that cannot come true.
void ReviewNominations(SchedulerState& state, const Workload& workload);

// In seconds.
int LongestGraceOf(const Settings& settings, const PodInfo& victim);

// Shortens the grace period of a pod that is in another's way.
void CapGracePeriod(SchedulerState& state, const PodInfo& victim);

// Has the annotation of a bound pod set, or with an empty value removed.
void SetAnnotation(SchedulerState& state, const PodInfo& pod, const char* key, std::string value);

// Each that has a nominated pod, once.
std::vector<const Workload*> NominatedWorkloads(const Cache& cache);

// Lets the pod evict again on the spared nodes that kube-scheduler now offers it.
void ReviewSparedNodes(SchedulerState& state, const PodInfo& pod);

// What the pod's annotation should say.
Reservation ReservationOf(const PodInfo& pod);

}  // namespace amvgpu
