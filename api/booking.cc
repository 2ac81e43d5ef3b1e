#include "api/booking.h"

#include <algorithm>

#include "api/names.h"
#include "base/text.h"
#include "model/request.h"

namespace amvgpu {
namespace {

StatusOr<DeviceShare> DecodeShare(std::string_view text) {
  const std::vector<std::string_view> fields = Split(text, ',');
  if (fields.size() >= 4) {
    const auto memory = ParseNumber<std::int32_t>(fields[2]);
    const auto cus = ParseNumber<std::int32_t>(fields[3]);
    if (memory && cus)
      return DeviceShare{std::string(fields[0]), std::string(fields[1]), MiB{*memory}, Cus{*cus}};
  }
  return Invalid("{} is not of the form id,type,MiB,CUs", Quote(text));
}

void AddShares(UsageByDevice& loads, const std::vector<DeviceShare>& shares) {
  for (const DeviceShare& share : shares) loads[share.id] += UsageOf(share);
}

void RaiseTo(UsageByDevice& loads, const UsageByDevice& floor) {
  for (const auto& [id, least] : floor) {
    DeviceUsage& load = loads[id];
    load = {std::max(load.slots, least.slots), std::max(load.memory, least.memory),
            std::max(load.cus, least.cus), std::max(load.unmasked, least.unmasked)};
  }
}

}  // namespace

std::string EncodeBooking(const Booking& booking) {
  std::string text;
  for (const std::vector<DeviceShare>& shares : booking) {
    for (const DeviceShare& share : shares) {
      text +=
          fmt::format("{},{},{},{}:", share.id, share.type, share.memory.count, share.cus.count);
    }
    text += ';';
  }
  return text;
}

StatusOr<Booking> DecodeBooking(std::string_view text) {
  Booking booking;
  for (const std::string_view container : Split(text, ';')) {
    std::vector<DeviceShare>& shares = booking.emplace_back();
    for (const std::string_view piece : Split(container, ':')) {
      if (piece.find(',') == std::string_view::npos) continue;
      ASSIGN_OR_RETURN(shares.emplace_back(), DecodeShare(piece));
    }
  }
  return booking;
}

StatusOr<Booking> AlignBooking(const Booking& booking, const Pod& pod) {
  std::vector<bool> wants_devices;
  wants_devices.reserve(pod.containers.size());
  for (const Container& container : pod.containers)
    wants_devices.push_back(WantsDevices(container));
  return AlignBooking(booking, wants_devices);
}

StatusOr<Booking> AlignBooking(Booking booking, const std::vector<bool>& wants_devices) {
  std::erase_if(booking, [](const std::vector<DeviceShare>& shares) { return shares.empty(); });
  Booking aligned(wants_devices.size());
  size_t wanted = 0;
  for (size_t i = 0; i < aligned.size(); ++i) {
    if (!wants_devices[i]) continue;
    if (wanted < booking.size()) aligned[i] = std::move(booking[wanted]);
    ++wanted;
  }
  if (wanted != booking.size()) {
    return Invalid("it books cards for {} containers, but {} ask for {}", booking.size(), wanted,
                   names::kGpu);
  }
  return aligned;
}

std::string BookingWithEmptySlots(const Pod& pod) {
  if (pod.containers.empty() || pod.containers.front().role == Role::kApp) return "";
  const std::string& present = ValueOf(pod.annotations, names::kAllocated);
  StatusOr<Booking> booking = DecodeBooking(present);
  if (booking.ok()) booking = AlignBooking(*booking, pod);
  const std::string aligned = booking.ok() ? EncodeBooking(*booking) : "";
  return aligned == present ? "" : aligned;
}

StringMap BookingAnnotations(const std::string& allocated, const std::string& node,
                             std::int64_t unix_time) {
  return {{names::kAllocated, allocated},
          {names::kToAllocate, allocated},
          {names::kAssignedNode, node},
          {names::kAssignedTime, std::to_string(unix_time)},
          {names::kBindTime, std::to_string(unix_time)},
          {names::kBindPhase, names::kAllocating}};
}

DeviceUsage& DeviceUsage::operator+=(const DeviceUsage& other) {
  return *this = {slots + other.slots, memory + other.memory, cus + other.cus,
                  unmasked + other.unmasked};
}

DeviceUsage& DeviceUsage::operator-=(const DeviceUsage& other) {
  return *this = {slots - other.slots, memory - other.memory, cus - other.cus,
                  unmasked - other.unmasked};
}

DeviceUsage UsageOf(const DeviceShare& share) {
  return {1, std::max(share.memory, MiB{}), std::max(share.cus, Cus{}), share.cus == Cus{} ? 1 : 0};
}

void PeakUsage::Add(Role role, const std::vector<DeviceShare>& shares) {
  if (role != Role::kInit) {
    AddShares(lasting_, shares);
  } else if (!init_done_) {
    UsageByDevice beside_sidecars = lasting_;
    AddShares(beside_sidecars, shares);
    RaiseTo(during_init_, beside_sidecars);
  }
}

UsageByDevice PeakUsage::Peak() const {
  UsageByDevice peak = lasting_;
  RaiseTo(peak, during_init_);
  return peak;
}

UsageByDevice BookedUsage(const Pod& pod) {
  StatusOr<Booking> booking = DecodeBooking(ValueOf(pod.annotations, names::kAllocated));
  if (booking.ok()) booking = AlignBooking(*booking, pod);
  if (!booking.ok()) return {};
  PeakUsage load(pod.init_done);
  for (size_t i = 0; i < booking->size(); ++i) load.Add(pod.containers[i].role, (*booking)[i]);
  return load.Peak();
}

void AddUsage(UsageByDevice& total, const UsageByDevice& more) {
  for (const auto& [id, load] : more) total[id] += load;
}

}  // namespace amvgpu
