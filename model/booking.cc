#include "model/booking.h"

#include <algorithm>

#include "base/text.h"
#include "model/names.h"
#include "model/request.h"

namespace amvgpu {
namespace {

StatusOr<Share> DecodeShare(std::string_view text) {
  const std::vector<std::string_view> fields = Split(text, ',');
  if (fields.size() >= 4) {
    const auto memory = ParseNumber<std::int32_t>(fields[2]);
    const auto cus = ParseNumber<std::int32_t>(fields[3]);
    if (memory && cus)
      return Share{std::string(fields[0]), std::string(fields[1]), MiB{*memory}, Cus{*cus}};
  }
  return Invalid("{} is not of the form id,type,MiB,CUs", Quote(text));
}

void AddShares(Loads& loads, const std::vector<Share>& shares) {
  for (const Share& share : shares) loads[share.id] += LoadOf(share);
}

void RaiseTo(Loads& loads, const Loads& floor) {
  for (const auto& [id, least] : floor) {
    Load& load = loads[id];
    load = {std::max(load.slots, least.slots), std::max(load.memory, least.memory),
            std::max(load.cus, least.cus), std::max(load.unmasked, least.unmasked)};
  }
}

}  // namespace

std::string EncodeBooking(const Booking& booking) {
  std::string text;
  for (const std::vector<Share>& shares : booking) {
    for (const Share& share : shares) {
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
    std::vector<Share>& shares = booking.emplace_back();
    for (const std::string_view piece : Split(container, ':')) {
      if (piece.find(',') == std::string_view::npos) continue;
      ASSIGN_OR_RETURN(shares.emplace_back(), DecodeShare(piece));
    }
  }
  return booking;
}

StatusOr<Booking> AlignBooking(const Booking& booking, const Pod& pod) {
  std::vector<bool> wants_cards;
  wants_cards.reserve(pod.containers.size());
  for (const Container& container : pod.containers) wants_cards.push_back(WantsCards(container));
  return AlignBooking(booking, wants_cards);
}

StatusOr<Booking> AlignBooking(Booking booking, const std::vector<bool>& wants_cards) {
  std::erase_if(booking, [](const std::vector<Share>& shares) { return shares.empty(); });
  Booking aligned(wants_cards.size());
  size_t wanted = 0;
  for (size_t i = 0; i < aligned.size(); ++i) {
    if (!wants_cards[i]) continue;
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
  const std::string& present = TagValue(pod.annotations, names::kAllocated);
  StatusOr<Booking> booking = DecodeBooking(present);
  if (booking.ok()) booking = AlignBooking(*booking, pod);
  const std::string aligned = booking.ok() ? EncodeBooking(*booking) : "";
  return aligned == present ? "" : aligned;
}

Tags BookingAnnotations(const std::string& allocated, const std::string& node,
                        std::int64_t unix_time) {
  return {{names::kAllocated, allocated},
          {names::kToAllocate, allocated},
          {names::kAssignedNode, node},
          {names::kAssignedTime, std::to_string(unix_time)},
          {names::kBindTime, std::to_string(unix_time)},
          {names::kBindPhase, names::kAllocating}};
}

Load& Load::operator+=(const Load& other) {
  return *this = {slots + other.slots, memory + other.memory, cus + other.cus,
                  unmasked + other.unmasked};
}

Load& Load::operator-=(const Load& other) {
  return *this = {slots - other.slots, memory - other.memory, cus - other.cus,
                  unmasked - other.unmasked};
}

Load LoadOf(const Share& share) {
  return {1, std::max(share.memory, MiB{}), std::max(share.cus, Cus{}), share.cus == Cus{} ? 1 : 0};
}

void PeakLoad::Add(Role role, const std::vector<Share>& shares) {
  if (role != Role::kInit) {
    AddShares(lasting_, shares);
  } else if (!init_done_) {
    Loads beside_sidecars = lasting_;
    AddShares(beside_sidecars, shares);
    RaiseTo(during_init_, beside_sidecars);
  }
}

Loads PeakLoad::Peak() const {
  Loads peak = lasting_;
  RaiseTo(peak, during_init_);
  return peak;
}

Loads LoadsOf(const Pod& pod) {
  StatusOr<Booking> booking = DecodeBooking(TagValue(pod.annotations, names::kAllocated));
  if (booking.ok()) booking = AlignBooking(*booking, pod);
  if (!booking.ok()) return {};
  PeakLoad load(pod.init_done);
  for (size_t i = 0; i < booking->size(); ++i) load.Add(pod.containers[i].role, (*booking)[i]);
  return load.Peak();
}

void AddLoads(Loads& total, const Loads& more) {
  for (const auto& [id, load] : more) total[id] += load;
}

}  // namespace amvgpu
