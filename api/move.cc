#include "api/move.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/json.h"

namespace amvgpu {
namespace {

constexpr int kMoveVersion = 1;

}  // namespace

MoveTarget TargetOf(const std::string& node, const Allocations& allocations) {
  MoveTarget target{node};
  for (const Allocation& allocation : allocations) {
    for (const DeviceShare& share : allocation.shares) {
      if (!Contains(target.devices, share.id)) target.devices.push_back(share.id);
    }
  }
  return target;
}

std::string EncodeMoveTarget(const MoveTarget& target) {
  return ToText(
      {{"version", kMoveVersion}, {"node", target.node}, {"devices", ToJsonArray(target.devices)}});
}

StatusOr<MoveTarget> DecodeMoveTarget(std::string_view text) {
  constexpr size_t kMaxDevices = 128;
  const json::value object = ParseJson(text).value_or(json::value());
  MoveTarget target{AsString(At(object, {"node"})), AsStrings(At(object, {"devices"}))};
  if (At(object, {"version"}) != kMoveVersion || target.node.empty() || target.devices.empty() ||
      target.devices.size() > kMaxDevices)
    return Invalid(R"({} must look like {{"version": 1, "node": "NAME", "devices": ["ID"]}})",
                   names::kMoveTo);
  return target;
}

}  // namespace amvgpu
