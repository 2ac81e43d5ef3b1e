// A device as a ResourceSlice shows it, and as the selectors and constraints of claims see it. The
// names are those of AMD's and HAMi's DRA drivers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/status.h"
#include "model/device.h"
#include "model/semver.h"

namespace amvgpu {

// The driver's name, which is also the domain of every name that is published without one.
inline constexpr std::string_view kDriverDomain = "gpu.amd.com";

// "gpu-<card index>-<render minor>", or "gpu-<index>" if the node states no render minor.
std::string DraNameOf(const Device& device);

// What a ResourceSlice calls allowMultipleAllocations.
inline bool IsShareable(const Device& device) { return device.slots > 1; }

using AttributeValue = std::variant<std::string, std::int64_t, bool, SemVer>;

struct Attribute {
  std::string name;  // as published: "type", "resource.kubernetes.io/pciBusID"
  AttributeValue value;

  bool operator==(const Attribute&) const = default;
};

// Valid for a ResourceSlice. An attribute that is not known, or does not apply, is left out.
std::vector<Attribute> AttributesOf(const Device& device);

struct DeviceCapacity {
  std::string name;  // memory (in bytes), computeUnits or simdUnits
  std::int64_t amount;

  bool operator==(const DeviceCapacity&) const = default;
};

std::vector<DeviceCapacity> CapacitiesOf(const Device& device);

// An attribute or a capacity that devices can have. There is one object for each, so their
// addresses can be compared.
struct DeviceProperty {
  enum class Type : std::uint8_t { kString, kInt, kVersion, kCapacity };

  std::string_view domain;
  std::string_view name;
  Type type;
  std::optional<AttributeValue> (*read)(const Device&);  // a capacity is a number

  bool is_capacity() const { return type == Type::kCapacity; }
  std::string PublishedName() const;
};

std::span<const DeviceProperty> DeviceProperties();

// The error lists the names that there are.
StatusOr<const DeviceProperty*> FindDeviceProperty(std::string_view domain, std::string_view name,
                                                   bool is_capacity);

}  // namespace amvgpu
