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

// For a pod that has just been placed.
void StartReservation(SchedulerState& state, const PodInfo& pod,
                      const std::vector<std::string>& victims);

// The pod waits again. If it is nominated, so do the nominated pods of its gang.
void DropReservation(SchedulerState& state, const PodInfo& pod);

// Assumes a nominated pod whose victims are gone, and drops a reservation that cannot come true.
void ReviewNomination(SchedulerState& state, const PodInfo& pod);

// What the pod's annotation should say.
Reservation ReservationOf(const PodInfo& pod);

}  // namespace amvgpu
