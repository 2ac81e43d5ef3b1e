#include "daemon/dra/resource_slices.h"

#include <algorithm>

#include "api/names.h"
#include "api/quantity.h"
#include "base/collections.h"
#include "model/attributes.h"

namespace amvgpu {
namespace {

constexpr size_t kDevicesPerSlice = 128;
constexpr std::string_view kSliceNamePrefix = "amvgpu-";
constexpr const char* kShareable = "allowMultipleAllocations";
constexpr const char* kPolicy = "requestPolicy";

json::object EncodeAttribute(const AttributeValue& value) {
  if (const auto* const text = std::get_if<std::string>(&value)) return {{"string", *text}};
  if (const auto* const number = std::get_if<std::int64_t>(&value)) return {{"int", *number}};
  if (const auto* const flag = std::get_if<bool>(&value)) return {{"bool", *flag}};
  return {{"version", std::get<SemVer>(value).text}};
}

std::string AsQuantity(std::int64_t amount) {
  constexpr std::int64_t kMi = 1 << 20;
  return amount >= kMi && amount % kMi == 0 ? fmt::format("{}Mi", amount / kMi)
                                            : std::to_string(amount);
}

// An omitted size means all of the device. SIMD units go with the CUs, so a share takes none.
json::object RequestPolicyOf(const DeviceCapacity& capacity, const Device& device) {
  if (capacity.name == "simdUnits")
    return {{"default", "0"}, {"validRange", json::object{{"min", "0"}}}};
  const std::int64_t step = capacity.name == "memory" ? ToBytes(MiB{1}).count : device.cu_unit;
  json::object range = {{"min", AsQuantity(std::min(step, capacity.amount))}};
  // The API server demands room for one step, and a default that lies on a step.
  if (capacity.amount >= 2 * step && capacity.amount % step == 0) range["step"] = AsQuantity(step);
  return {{"default", AsQuantity(capacity.amount)}, {"validRange", range}};
}

json::object EncodeSliceDevice(const Device& device) {
  const bool is_shareable = IsShareable(device);
  json::object attributes;
  for (const Attribute& attribute : AttributesOf(device))
    attributes[attribute.name] = EncodeAttribute(attribute.value);
  json::object capacities;
  for (const DeviceCapacity& capacity : CapacitiesOf(device)) {
    json::object entry = {{"value", AsQuantity(capacity.amount)}};
    if (is_shareable) entry[kPolicy] = RequestPolicyOf(capacity, device);
    capacities[capacity.name] = entry;
  }
  // Also if it is false, so that its absence shows that the API server has dropped it.
  return {{"name", DraNameOf(device)},
          {kShareable, is_shareable},
          {"attributes", attributes},
          {"capacity", capacities}};
}

// The API server spells quantities in its own way, such as "1Gi" for "1024Mi".
json::value WithPlainQuantities(const json::value& value, bool keeps_policies) {
  if (!value.is_object()) return ParseQuantity(AsText(value)).value_or(-1);
  json::object plain;
  for (const auto& [key, inner] : value.get_object()) {
    if (keeps_policies || key != kPolicy) plain[key] = WithPlainQuantities(inner, keeps_policies);
  }
  return plain;
}

bool IsSameDevice(const json::value& present, const json::value& wanted) {
  const bool has_gate = !At(present, {kShareable}).is_null();
  const auto same = [&](const char* key) { return At(present, {key}) == At(wanted, {key}); };
  return same("name") && same("attributes") && (!has_gate || same(kShareable)) &&
         WithPlainQuantities(At(present, {"capacity"}), has_gate) ==
             WithPlainQuantities(At(wanted, {"capacity"}), has_gate);
}

// One list for each slice. A node without devices still has one, so that its pool is known.
std::vector<json::array> DeviceListsOf(const Inventory& inventory) {
  std::vector<json::array> lists(1);
  for (const OfferedDevice& device : inventory) {
    if (!device.info.healthy || !device.takes_pods) continue;
    if (lists.back().size() == kDevicesPerSlice) lists.emplace_back();
    lists.back().push_back(EncodeSliceDevice(device.info));
  }
  return lists;
}

// By the node's UID, as its name may be too long.
std::string SliceName(const Node& node, size_t position) {
  return fmt::format("{}{}-{}", kSliceNamePrefix, node.uid, position);
}

json::object EncodeSlice(const Node& node, const json::object& pool, const json::array& devices,
                         json::object metadata) {
  json::array owners;
  owners.push_back(json::object{{"apiVersion", "v1"},
                                {"kind", "Node"},
                                {"name", node.name},
                                {"uid", node.uid},
                                {"controller", true}});
  metadata["ownerReferences"] = owners;
  return {{"apiVersion", "resource.k8s.io/v1"},
          {"kind", "ResourceSlice"},
          {"metadata", metadata},
          {"spec", json::object{{"driver", names::kDriver},
                                {"nodeName", node.name},
                                {"pool", pool},
                                {"devices", devices}}}};
}

}  // namespace

SliceWrites PlanSliceWrites(const Node& node, const Inventory& inventory,
                            const ResourceSlices& present) {
  const std::vector<json::array> lists = DeviceListsOf(inventory);
  std::int64_t generation = 0;
  for (const auto& [name, slice] : present) {
    generation =
        std::max(generation, AsInteger(At(slice, {"spec", "pool", "generation"})).value_or(0));
  }
  json::object pool = {
      {"name", node.name}, {"generation", generation}, {"resourceSliceCount", std::ssize(lists)}};
  std::vector<std::string> wanted;
  bool is_current = true;
  for (size_t i = 0; i < lists.size(); ++i) {
    const json::value* const slice = Find(present, wanted.emplace_back(SliceName(node, i)));
    is_current =
        is_current && slice != nullptr && AsObject(At(*slice, {"spec", "pool"})) == pool &&
        std::ranges::equal(AsArray(At(*slice, {"spec", "devices"})), lists[i], IsSameDevice);
  }

  SliceWrites writes;
  for (const auto& [name, slice] : present) {
    if (name.starts_with(kSliceNamePrefix) && !Contains(wanted, name))
      writes.removals.push_back(name);
  }
  if (is_current) return writes;
  // Readers heed only the slices of a pool's highest generation, so all are written.
  pool["generation"] = generation + 1;
  for (size_t i = 0; i < lists.size(); ++i) {
    json::object metadata = {{"name", wanted[i]}};
    const json::value* const slice = Find(present, wanted[i]);
    if (slice != nullptr) metadata["resourceVersion"] = At(*slice, {"metadata", "resourceVersion"});
    (slice == nullptr ? writes.creations : writes.replacements)
        .push_back(EncodeSlice(node, pool, lists[i], std::move(metadata)));
  }
  return writes;
}

}  // namespace amvgpu
