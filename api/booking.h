// The value of hami.io/amd-devices-allocated, and what it takes of each card.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/pod.h"
#include "base/status.h"
#include "model/device.h"

namespace amvgpu {

// One container's share of one card.
struct DeviceShare {
  std::string id;
  std::string type;
  MiB memory;
  Cus cus;  // 0 means none of its own

  bool operator==(const DeviceShare&) const = default;
};

// A list of shares for each container.
using Booking = std::vector<std::vector<DeviceShare>>;

std::string EncodeBooking(const Booking& booking);

// Exactly as HAMi reads it: the final ";" gives an extra empty list, and negative numbers pass.
StatusOr<Booking> DecodeBooking(std::string_view text);

// One list for each of the pod's containers. HAMi 2.10 writes no empty lists and later versions
// do, so the k-th list that has shares goes to the k-th container that wants cards.
StatusOr<Booking> AlignBooking(const Booking& booking, const Pod& pod);
StatusOr<Booking> AlignBooking(Booking booking, const std::vector<bool>& wants_devices);

// HAMi 2.10 writes no list for a container without GPUs, yet reads the lists by position. So it
// takes an app container's list for the init container's, and frees those cards when that one ends.
// Returns the pod's booking with the empty lists put in, or "" if it needs no change.
std::string BookingWithEmptySlots(const Pod& pod);

// The annotations with which HAMi's scheduler, and ours, count a pod on a node.
StringMap BookingAnnotations(const std::string& allocated, const std::string& node,
                             std::int64_t unix_time);

// What is taken of one card.
struct DeviceUsage {
  int slots = 0;
  MiB memory;
  Cus cus;
  int unmasked = 0;  // the slots with no CUs of their own

  bool operator==(const DeviceUsage&) const = default;
  DeviceUsage& operator+=(const DeviceUsage& other);
  DeviceUsage& operator-=(const DeviceUsage& other);
};

DeviceUsage UsageOf(const DeviceShare& share);

// By card id.
using UsageByDevice = std::map<std::string, DeviceUsage>;

// Works out the most that a pod needs at any one time. Add containers in their order.
class PeakUsage {
 public:
  explicit PeakUsage(bool init_done) : init_done_(init_done) {}

  void Add(Role role, const std::vector<DeviceShare>& shares);
  UsageByDevice Peak() const;

 private:
  bool init_done_;
  UsageByDevice lasting_;
  UsageByDevice during_init_;
};

// What the pod's annotation books. A malformed one books nothing: no plugin will serve it.
UsageByDevice BookedUsage(const Pod& pod);

void AddUsage(UsageByDevice& total, const UsageByDevice& more);

}  // namespace amvgpu
