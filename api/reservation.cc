#include "api/reservation.h"

#include "base/json.h"

namespace amvgpu {
namespace {

constexpr int kHoldVersion = 1;

}  // namespace

std::string EncodeReservation(const Reservation& reservation) {
  json::object object = {{"version", kHoldVersion}};
  if (!reservation.node.empty()) object["node"] = reservation.node;
  if (!reservation.allocated.empty()) object["allocated"] = reservation.allocated;
  if (!reservation.victims.empty()) object["victims"] = ToJsonArray(reservation.victims);
  if (!reservation.queue.empty()) object["queue"] = reservation.queue;
  if (!reservation.flavors.empty()) object["flavors"] = ToJsonArray(reservation.flavors);
  if (!reservation.spared.empty()) object["spared"] = ToJsonArray(reservation.spared);
  if (reservation.yields_until != 0) object["yieldsUntilMs"] = reservation.yields_until;
  return object.size() == 1 ? "" : ToText(object);
}

StatusOr<Reservation> DecodeReservation(std::string_view text) {
  if (text.empty()) return Reservation();
  ASSIGN_OR_RETURN(const json::value object, ParseJson(text));
  if (At(object, {"version"}) != kHoldVersion)
    return Invalid("its version is not {}", kHoldVersion);
  return Reservation{.node = AsString(At(object, {"node"})),
                     .allocated = AsString(At(object, {"allocated"})),
                     .victims = AsStrings(At(object, {"victims"})),
                     .queue = AsString(At(object, {"queue"})),
                     .flavors = AsStrings(At(object, {"flavors"})),
                     .spared = AsStrings(At(object, {"spared"})),
                     .yields_until = AsInteger(At(object, {"yieldsUntilMs"})).value_or(0)};
}

}  // namespace amvgpu
