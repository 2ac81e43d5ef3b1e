#include "model/card_name.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/collections.h"
#include "base/text.h"
#include "model/pci_address.h"

namespace amvgpu {
namespace {

constexpr std::string_view kSmiIdShape = "hhhhhhhh-hhhh-hhhh-hhhh-hhhhhhhhhhhh";
constexpr std::string_view kRocrPrefix = "GPU-";
constexpr std::string_view kUsualDomain = "0000:";

bool EqualInAnyCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](char x, char y) { return absl::ascii_tolower(x) == absl::ascii_tolower(y); });
}

// What the forms of an id have in common.
struct IdParts {
  std::uint64_t serial = 0;
  std::optional<std::uint64_t> device_id;
  std::optional<std::uint64_t> partition;
  std::string_view suffix;  // which hardware/identity.h adds to tell equal ids apart
};

std::optional<IdParts> SplitId(std::string_view id) {
  const auto hex = [&](size_t start, size_t length) {
    return ParseNumber<std::uint64_t>(id.substr(start, length), 16);
  };
  if (IsSmiId(id.substr(0, kSmiIdShape.size()))) {
    constexpr std::uint64_t kNoIndex = 0xff;
    return IdParts{.serial = hex(0, 2).value_or(0) << 56 | hex(21, 2).value_or(0) << 48 |
                             hex(24, 12).value_or(0),
                   .device_id = hex(4, 4),
                   .partition = hex(2, 2) == kNoIndex ? std::nullopt : hex(2, 2),
                   .suffix = id.substr(kSmiIdShape.size())};
  }
  constexpr size_t kDigits = 16;
  if (id.size() < kRocrPrefix.size() + kDigits ||
      !EqualInAnyCase(id.substr(0, kRocrPrefix.size()), kRocrPrefix))
    return std::nullopt;
  const std::optional<std::uint64_t> serial = hex(kRocrPrefix.size(), kDigits);
  if (!serial) return std::nullopt;
  return IdParts{.serial = *serial, .suffix = id.substr(kRocrPrefix.size() + kDigits)};
}

// Nothing for a partition that has a serial number of its own.
std::optional<std::uint64_t> PartitionIndexOf(const IdParts& device) {
  if (device.device_id) return 0;  // a whole card
  if (device.suffix.empty()) return std::nullopt;
  const std::string_view rest = device.suffix.substr(1);
  return ParseNumber<std::uint64_t>(rest.substr(0, rest.find('-')));
}

bool NamesId(std::string_view name, std::string_view id) {
  if (name == id) return true;
  // Case does not matter in a hexadecimal number. Any other id must be exact, as in HAMi.
  const std::optional<IdParts> named = SplitId(name);
  if (!named) return false;
  if (!named->suffix.empty()) return EqualInAnyCase(name, id);
  const std::optional<IdParts> device = SplitId(id);
  const auto agree = [](std::optional<std::uint64_t> a, std::optional<std::uint64_t> b) {
    return !a || !b || a == b;
  };
  return device && named->serial == device->serial && agree(named->device_id, device->device_id) &&
         agree(named->partition, PartitionIndexOf(*device));
}

bool NamesAddress(std::string_view name, std::string_view address) {
  return EqualInAnyCase(name, address) ||
         (address.starts_with(kUsualDomain) &&
          EqualInAnyCase(name, address.substr(kUsualDomain.size())));
}

// For an address that lacks a domain which is not 0000, or has a partition's index as its function.
std::string SuggestAddresses(const std::vector<Device>& devices, std::string_view name) {
  const std::string wanted = ParsePciAddress(name).value_or("");
  if (wanted.empty()) return "";
  std::vector<std::string> near;
  for (const Device& device : devices) {
    const bool is_its_partition =
        !device.mode.empty() && device.address == wanted.substr(0, wanted.size() - 1) + "0";
    if ((is_its_partition || device.address.ends_with(ToLower(name))) &&
        !Contains(near, device.address))
      near.push_back(device.address);
  }
  return near.empty() ? "" : fmt::format(" (did you mean {}?)", Join(near, " or "));
}

}  // namespace

bool IsSmiId(std::string_view name) { return HasShape(name, kSmiIdShape); }

bool NamesDevice(std::string_view name, std::string_view id, std::string_view address) {
  return !name.empty() && (NamesAddress(name, address) || NamesId(name, id));
}

std::string ShownNameOf(const Device& device, const std::vector<Device>& devices) {
  if (device.address.empty()) return device.id;
  if (device.parts <= 1) return device.address;
  const auto is_of_same_card = [&](const Device& it) { return it.address == device.address; };
  return fmt::format("{}/{}", device.address,
                     std::count_if(devices.data(), &device, is_of_same_card));
}

StatusOr<std::vector<Device>> FindNamedDevices(const std::vector<Device>& devices,
                                               std::string_view name) {
  name = Trim(name);
  std::vector<Device> found;
  std::vector<std::string> addresses;
  for (const Device& device : devices) {
    if (!NamesDevice(name, device.id, device.address)) continue;
    found.push_back(device);
    if (!Contains(addresses, device.address)) addresses.push_back(device.address);
  }
  if (found.empty())
    return Error(StatusCode::kNotFound, "has no card {}{}", Quote(name),
                 SuggestAddresses(devices, name));
  if (addresses.size() > 1)
    return Invalid("has several cards with the id {}, so give one of their addresses: {}",
                   Quote(name), Join(addresses, ", "));
  return found;
}

StatusOr<std::string> NormalizeExclusion(const std::string& entry) {
  std::string text = ToLower(entry);
  if (const std::optional<std::string> address = ParsePciAddress(text)) return *address;
  const bool is_card = text.starts_with("card") && ParseNumber<unsigned>(text.substr(4));
  const bool is_id = text.starts_with("gpu-") || IsSmiId(text.substr(0, 36));
  if (is_card || is_id || text == "apu") return text;
  return Invalid(
      "{} does not name a GPU; give a PCI address such as 0000:83:00.0, cardN, an id from `amvgpud "
      "inspect` or amd-smi, or apu",
      Quote(entry));
}

}  // namespace amvgpu
