// Keeps the cache in step with the resizes of running pods. decide/resize.h decides them.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Call it first for each version of a bound pod. ResizeInfo::object then has the size to
// count, which is larger than the API server knows while a growth has yet to be written.
void NoteResize(SchedulerState& state, const PodInfo& pod, const ClusterPod& object);

// Call it once the cache has that version, and as time passes.
void ReviewResize(SchedulerState& state, const PodInfo& pod);

// What to write for a status.
StringMap AnnotationsOf(const ResizeStatus& status);

// For a pod whose status the API server refuses to store.
void AbandonResize(SchedulerState& state, const PodInfo& pod, const Status& failure);

}  // namespace amvgpu
