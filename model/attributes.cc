#include "model/attributes.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace amvgpu {
namespace {

using OptionalValue = std::optional<AttributeValue>;

constexpr std::string_view kStandardDomain = "resource.kubernetes.io";

OptionalValue TextValue(std::string_view text) {
  constexpr size_t kLongest = 64;
  if (text.empty()) return std::nullopt;
  std::string value(text.substr(0, kLongest));
  // A cut must not leave half of a UTF-8 character.
  std::ranges::replace_if(value, [](char c) { return c < ' ' || c > '~'; }, '_');
  return value;
}

OptionalValue NumberValue(std::int64_t number, bool is_known = true) {
  return is_known ? OptionalValue(number) : std::nullopt;
}

bool IsPartitionDevice(const Device& device) {
  return !device.mode.empty() && device.mode != "spx";
}

// As AMD's driver writes it: "AMD_Instinct_MI300X_OAM".
OptionalValue ProductNameOf(const Device& device) {
  std::string name(
      Trim(device.facts.product_name.empty() ? device.type : device.facts.product_name));
  std::erase_if(name, [](char c) { return c == '(' || c == ')'; });
  std::ranges::replace(name, ' ', '_');
  return TextValue(name);
}

OptionalValue BrandOf(const Device& device) {
  const std::string names = ToLower(device.facts.product_name + " " + device.type);
  if (names.find("instinct") != std::string::npos) return TextValue("Instinct");
  return names.find("radeon") != std::string::npos ? TextValue("Radeon") : std::nullopt;
}

std::string MemoryModeOf(const Device& device) {
  const size_t mark = device.partition_profile.find('_');
  return mark == std::string::npos ? device.facts.memory_mode
                                   : device.partition_profile.substr(mark + 1);
}

// Empty for a card that has no modes.
std::string ComputeModeOf(const Device& device) {
  return device.mode.empty() && !MemoryModeOf(device).empty() ? "spx" : device.mode;
}

OptionalValue PartitionProfileOf(const Device& device) {
  const std::string memory = MemoryModeOf(device);
  return memory.empty() ? std::nullopt : TextValue(ComputeModeOf(device) + "_" + memory);
}

// The module's version may have more or fewer than three numbers, leading zeros and a suffix.
OptionalValue DriverVersionOf(const Device& device) {
  const std::string_view text = device.facts.driver_version;
  const std::vector<std::string_view> pieces =
      Split(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  if (pieces.empty() || pieces[0].empty()) return std::nullopt;
  const auto number = [&](size_t i) {
    return i < pieces.size() ? ParseNumber<std::uint32_t>(pieces[i]).value_or(0) : 0;
  };
  return SemVer{fmt::format("{}.{}.{}", number(0), number(1), number(2))};
}

constexpr auto MakeProperties() {
  using enum DeviceProperty::Type;
  constexpr std::string_view kOurs = kDriverDomain;
  return std::to_array<DeviceProperty>({
      {kOurs, "type", kString,
       [](const Device& it) {
         return TextValue(IsPartitionDevice(it) ? "amdgpu-partition" : "amdgpu");
       }},
      {kOurs, "productName", kString, ProductNameOf},
      {kOurs, "brand", kString, BrandOf},
      {kOurs, "uuid", kString, [](const Device& it) { return TextValue(it.id); }},
      {kOurs, "deviceID", kString, [](const Device& it) { return TextValue(it.facts.device_id); }},
      {kOurs, "family", kString, [](const Device& it) { return TextValue(it.facts.family); }},
      {kOurs, "numaNode", kInt, [](const Device& it) { return NumberValue(it.numa_node); }},
      {kOurs, "partitionProfile", kString, PartitionProfileOf},
      {kOurs, "computePartition", kString,
       [](const Device& it) { return TextValue(ComputeModeOf(it)); }},
      {kOurs, "memoryPartition", kString,
       [](const Device& it) { return TextValue(MemoryModeOf(it)); }},
      {kOurs, "driverVersion", kVersion, DriverVersionOf},
      {kOurs, "driverVersionFull", kString,
       [](const Device& it) { return TextValue(it.facts.driver_version); }},
      {kOurs, "driverSrcVersion", kString,
       [](const Device& it) { return TextValue(it.facts.driver_src_version); }},
      {kOurs, "pciAddr", kString, [](const Device& it) { return TextValue(it.address); }},
      {kOurs, "parentPciAddr", kString,
       [](const Device& it) {
         return IsPartitionDevice(it) ? TextValue(it.address) : std::nullopt;
       }},
      {kOurs, "parentDeviceID", kString,
       [](const Device& it) {
         return IsPartitionDevice(it) ? TextValue(it.facts.device_id) : std::nullopt;
       }},
      {kOurs, "cardIndex", kInt,
       [](const Device& it) {
         return NumberValue(it.facts.card_index, it.facts.render_index > 0);
       }},
      {kOurs, "renderIndex", kInt,
       [](const Device& it) {
         return NumberValue(it.facts.render_index, it.facts.render_index > 0);
       }},
      {kOurs, "gpuIndex", kInt,
       [](const Device& it) {
         return NumberValue(it.facts.gpu_index.value_or(0), it.facts.gpu_index.has_value());
       }},
      {kStandardDomain, "pciBusID", kString,
       [](const Device& it) { return TextValue(it.address); }},
      {kStandardDomain, "pcieRoot", kString,
       [](const Device& it) { return TextValue(it.facts.pcie_root); }},
      {kOurs, "memory", kCapacity,
       [](const Device& it) { return NumberValue(ToBytes(it.memory).count); }},
      {kOurs, "computeUnits", kCapacity,
       [](const Device& it) { return NumberValue(it.cus.count); }},
      {kOurs, "simdUnits", kCapacity,
       [](const Device& it) { return NumberValue(it.cus.count * it.facts.simds_per_cu); }},
  });
}

constexpr auto kDeviceProperties = MakeProperties();
static_assert(kDeviceProperties.size() <= 32, "the most that a ResourceSlice takes for a device");

}  // namespace

std::string DraNameOf(const Device& device) {
  return device.facts.render_index > 0
             ? fmt::format("gpu-{}-{}", device.facts.card_index, device.facts.render_index)
             : fmt::format("gpu-{}", device.index);
}

std::vector<Attribute> AttributesOf(const Device& device) {
  std::vector<Attribute> attributes;
  for (const DeviceProperty& property : kDeviceProperties) {
    if (property.is_capacity()) continue;
    if (OptionalValue value = property.read(device))
      attributes.push_back({property.PublishedName(), *std::move(value)});
  }
  return attributes;
}

std::vector<DeviceCapacity> CapacitiesOf(const Device& device) {
  std::vector<DeviceCapacity> capacities;
  for (const DeviceProperty& property : kDeviceProperties) {
    if (property.is_capacity())
      capacities.push_back(
          {property.PublishedName(), std::get<std::int64_t>(*property.read(device))});
  }
  return capacities;
}

std::string DeviceProperty::PublishedName() const {
  return domain == kDriverDomain ? std::string(name) : fmt::format("{}/{}", domain, name);
}

std::span<const DeviceProperty> DeviceProperties() { return kDeviceProperties; }

StatusOr<const DeviceProperty*> FindDeviceProperty(std::string_view domain, std::string_view name,
                                                   bool is_capacity) {
  std::vector<std::string> known;
  for (const DeviceProperty& property : kDeviceProperties) {
    if (property.is_capacity() != is_capacity) continue;
    if (property.domain == domain && property.name == name) return &property;
    known.push_back(property.PublishedName());
  }
  return Invalid("no device has the {} {}; use one of these, whose domain is {} unless stated: {}",
                 is_capacity ? "capacity" : "attribute", Quote(fmt::format("{}/{}", domain, name)),
                 kDriverDomain, Join(known, ", "));
}

}  // namespace amvgpu
