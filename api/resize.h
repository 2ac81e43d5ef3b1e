// The annotations through which a running slice changes its size. docs/architecture.md shows the
// steps of a resize.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "api/pod.h"
#include "base/status.h"
#include "model/units.h"

namespace amvgpu {

// It must have a GPU, and be no init container, which has ended by the time its pod runs.
bool IsResizable(const Container& container);

// What is left out stays as it is.
struct WantedSize {
  std::optional<MiB> memory;
  std::optional<Percent> cores;

  bool operator==(const WantedSize&) const = default;
};

// The value of amvgpu.io/resize, by container.
using WantedSizes = std::map<std::string, WantedSize>;

StatusOr<WantedSizes> ParseWantedSizes(const std::string& text);
std::string EncodeWantedSizes(const WantedSizes& sizes);

// Tells one request from the next, by amvgpu.io/resize and amvgpu.io/resize-id. Empty if the pod
// asks for no resize.
std::string ResizeRequestOf(const Pod& pod);

// The size of all of a pod's slices at one time.
struct PodSize {
  std::map<std::string, StringMap> limits;  // by container: those of names::kSizes that it has
  std::string booking;

  bool operator==(const PodSize&) const = default;
};

PodSize SizeOf(const Pod& pod);
// Makes the pod look as if it had been created and booked with this size.
void SetSize(Pod& pod, const PodSize& size);

// The value of amvgpu.io/resize-status: the coordinator's answer to the latest request.
struct ResizeStatus {
  enum class State : std::uint8_t { kResizing, kDone, kRefused };

  std::int64_t revision = 0;  // counts the requests
  std::string request;        // see ResizeRequestOf
  State state = State::kDone;
  std::string message;  // why it was refused
  PodSize booked;       // while it is resizing, the larger of the next two in each respect
  PodSize from;         // both are empty unless it is resizing
  PodSize to;

  bool operator==(const ResizeStatus&) const = default;
  bool is_resizing() const { return state == State::kResizing; }
};

std::string EncodeResizeStatus(const ResizeStatus& status);
// Nothing if the pod has none, or none that this release can read.
std::optional<ResizeStatus> ReadResizeStatus(const Pod& pod);

// The value of amvgpu.io/resize-applied: the node's answer to one revision.
struct ResizeReport {
  std::int64_t revision = 0;
  std::string refusal;                   // empty if the containers have the new size
  std::map<std::string, StringMap> cus;  // of each slice, by container and device id

  bool operator==(const ResizeReport&) const = default;
};

std::string EncodeResizeReport(const ResizeReport& report);
// Of revision 0 if the pod has none.
ResizeReport ReadResizeReport(const Pod& pod);

// A pod's spec cannot change, so whoever reads a resized pod calls one of these. The first gives it
// the size that counts against its card and its quotas, and the second the size that its
// containers have. The first returns whether that has changed the pod's limits.
bool ApplyBookedSize(Pod& pod);
void ApplySizeInEffect(Pod& pod);

// The MiB beyond its booking that quotas allow a pod. Nothing unless it bursts.
std::optional<MiB> ReadBurstLimit(const Pod& pod);

}  // namespace amvgpu
