#include "api/reservation.h"

#include "base/json.h"

namespace amvgpu {
namespace {

constexpr int kHoldVersion = 1;

}  // namespace

std::string EncodeReservation(const Reservation& hold) {
  json::object object = {{"version", kHoldVersion}};
  if (!hold.node.empty()) object["node"] = hold.node;
  if (!hold.allocated.empty()) object["allocated"] = hold.allocated;
  if (!hold.victims.empty()) object["victims"] = ToJsonArray(hold.victims);
  if (!hold.queue.empty()) object["queue"] = hold.queue;
  if (!hold.flavors.empty()) object["flavors"] = ToJsonArray(hold.flavors);
  if (!hold.spared.empty()) object["spared"] = ToJsonArray(hold.spared);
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
                     .spared = AsStrings(At(object, {"spared"}))};
}

}  // namespace amvgpu
