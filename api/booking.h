// A booking is a pod's allocations as HAMi writes them, in hami.io/amd-devices-allocated.
#pragma once

#include <string>
#include <string_view>

#include "api/pod.h"
#include "base/status.h"
#include "model/allocation.h"
#include "model/gpu_requests.h"

namespace amvgpu {

std::string EncodeBooking(const Allocations& allocations);

// Exactly as HAMi reads it, with no roles: the final ";" gives an extra empty list, and negative
// numbers pass.
StatusOr<Allocations> DecodeBooking(std::string_view text);

// One allocation for each container. HAMi 2.10 writes no empty lists and later versions do, so the
// k-th list that has shares goes to the k-th container that wants devices.
StatusOr<Allocations> DecodeAllocations(std::string_view booking, const GpuRequests& gpus);
StatusOr<Allocations> DecodeAllocations(std::string_view booking, const Pod& pod);

// The same from the pod's annotation, which the error names.
StatusOr<Allocations> ReadAllocations(const Pod& pod);

// HAMi 2.10 writes no list for a container without GPUs, yet reads the lists by position. So it
// takes an app container's list for the init container's, and frees those cards when that one ends.
// Returns the pod's booking with the empty lists put in, or "" if it needs no change.
std::string BookingWithEmptySlots(const Pod& pod);

// The annotations with which HAMi's scheduler, and ours, count a pod on a node.
StringMap BookingAnnotations(const std::string& booking, const std::string& node,
                             std::int64_t unix_time);

}  // namespace amvgpu
