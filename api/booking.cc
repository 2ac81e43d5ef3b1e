#include "api/booking.h"

#include "api/names.h"
#include "api/requests.h"
#include "base/text.h"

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

}  // namespace

std::string EncodeBooking(const Allocations& allocations) {
  std::string text;
  for (const Allocation& allocation : allocations) {
    for (const auto& [id, type, memory, cus] : allocation.shares)
      text += fmt::format("{},{},{},{}:", id, type, memory.count, cus.count);
    text += ';';
  }
  return text;
}

StatusOr<Allocations> DecodeBooking(std::string_view text) {
  Allocations lists;
  for (const std::string_view container : Split(text, ';')) {
    std::vector<DeviceShare>& shares = lists.emplace_back().shares;
    for (const std::string_view piece : Split(container, ':')) {
      if (piece.find(',') == std::string_view::npos) continue;
      ASSIGN_OR_RETURN(shares.emplace_back(), DecodeShare(piece));
    }
  }
  return lists;
}

StatusOr<Allocations> DecodeAllocations(std::string_view booking, const GpuRequests& gpus) {
  ASSIGN_OR_RETURN(Allocations lists, DecodeBooking(booking));
  std::erase_if(lists, [](const Allocation& it) { return it.shares.empty(); });
  Allocations allocations;
  allocations.reserve(gpus.containers.size());
  size_t wanted = 0;
  for (const auto& [role, request] : gpus.containers) {
    Allocation& allocation = allocations.emplace_back(Allocation{role});
    if (request.devices == 0) continue;
    if (wanted < lists.size()) allocation.shares = std::move(lists[wanted].shares);
    ++wanted;
  }
  if (wanted != lists.size()) {
    return Invalid("it books cards for {} containers, but {} ask for {}", lists.size(), wanted,
                   names::kGpu);
  }
  return allocations;
}

StatusOr<Allocations> DecodeAllocations(std::string_view booking, const Pod& pod) {
  GpuRequests gpus;
  for (const Container& container : pod.containers)
    gpus.containers.push_back({container.role, {.devices = WantsDevices(container) ? 1 : 0}});
  return DecodeAllocations(booking, gpus);
}

StatusOr<Allocations> ReadAllocations(const Pod& pod) {
  StatusOr<Allocations> allocations =
      DecodeAllocations(ValueOf(pod.annotations, names::kAllocated), pod);
  if (allocations.ok()) return allocations;
  return Invalid("{} is invalid: {}", names::kAllocated, Message(allocations.status()));
}

std::string BookingWithEmptySlots(const Pod& pod) {
  if (pod.containers.empty() || pod.containers.front().role == Role::kApp) return "";
  const std::string aligned = EncodeBooking(ReadAllocations(pod).value_or(Allocations()));
  return aligned == ValueOf(pod.annotations, names::kAllocated) ? "" : aligned;
}

StringMap BookingAnnotations(const std::string& booking, const std::string& node,
                             std::int64_t unix_time) {
  return {{names::kAllocated, booking},
          {names::kToAllocate, booking},
          {names::kAssignedNode, node},
          {names::kAssignedTime, std::to_string(unix_time)},
          {names::kBindTime, std::to_string(unix_time)},
          {names::kBindPhase, names::kAllocating}};
}

}  // namespace amvgpu
