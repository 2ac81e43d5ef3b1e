#include "model/device.h"

#include <algorithm>
#include <limits>

#include "base/collections.h"
#include "base/json.h"
#include "model/cu_set.h"
#include "model/pci_address.h"

namespace amvgpu {
namespace {

constexpr size_t kMaxCards = 1024;

json::object EncodeCustomInfo(const Device& device) {
  json::object info = {
      {"cuPerWGP", device.cus_per_wgp}, {"cuUnit", device.cu_unit}, {"pciBDF", device.address}};
  if (device.compute_queues > 0) info["computeQueues"] = device.compute_queues;
  if (!device.xgmi_peers.empty()) info["xgmiPeers"] = ToJsonArray(device.xgmi_peers);
  if (!device.partition_profile.empty()) info["partitionProfile"] = device.partition_profile;
  if (device.is_apu) info["apu"] = true;
  if (device.is_virtual_function) info["virtualFunction"] = true;
  if (device.draining) info["draining"] = true;
  if (device.healthy && device.cordoned) info["cordoned"] = true;
  return info;
}

json::object Encode(const Device& device) {
  json::object entry = {{"id", device.id},
                        {"index", device.index},
                        {"count", device.slots},
                        {"devmem", device.memory.count},
                        {"devcore", device.cus.count},
                        {"type", device.type},
                        {"numa", device.numa_node},
                        {"health", device.healthy && !device.cordoned},
                        {"devicevendor", "amd"},
                        {"custominfo", EncodeCustomInfo(device)}};
  if (!device.mode.empty()) entry["mode"] = device.mode;
  return entry;
}

Status CheckTypes(const json::value& entry) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (!entry.is_object()) return Invalid("an entry is not an object");
  for (const auto& [key, value] : entry.get_object()) {
    const std::optional<std::int64_t> number = AsInteger(value);
    const bool is_int32 = number && *number >= Limits::min() && *number <= Limits::max();
    bool right = true;
    if (key == "id" || key == "type" || key == "mode") right = value.is_string();
    if (key == "count" || key == "devmem" || key == "devcore" || key == "numa") right = is_int32;
    if (key == "index") right = is_int32 && *number >= 0;
    if (key == "health") right = value.is_bool();
    if (key == "custominfo") right = value.is_object();
    if (!right && !value.is_null()) {
      return Invalid("\"{}\" has the wrong type or is out of range", std::string_view(key));
    }
  }
  return OkStatus();
}

Device Decode(const json::value& entry) {
  const auto number = [&](std::string_view key) {
    return static_cast<int>(AsInteger(At(entry, {key})).value_or(0));
  };
  const json::value& custom = At(entry, {"custominfo"});
  const auto custom_count = [&](std::string_view key, std::int64_t least) {
    return static_cast<int>(
        std::clamp<std::int64_t>(AsInteger(At(custom, {key})).value_or(0), least, kMaxCus));
  };
  return {.id = AsString(At(entry, {"id"})),
          .index = number("index"),
          .slots = number("count"),
          .memory = MiB{number("devmem")},
          .cus = Cus{number("devcore")},
          .type = AsString(At(entry, {"type"})),
          .numa_node = number("numa"),
          .mode = AsString(At(entry, {"mode"})),
          .healthy = IsTrue(At(entry, {"health"})) || IsTrue(At(custom, {"cordoned"})),
          .address = AsString(At(custom, {"pciBDF"})),
          .cus_per_wgp = custom_count("cuPerWGP", 1),
          .cu_unit = custom_count("cuUnit", 1),
          .compute_queues = custom_count("computeQueues", 0),
          .xgmi_peers = AsStrings(At(custom, {"xgmiPeers"})),
          .partition_profile = AsString(At(custom, {"partitionProfile"})),
          .is_apu = IsTrue(At(custom, {"apu"})),
          .is_virtual_function = IsTrue(At(custom, {"virtualFunction"})),
          .draining = IsTrue(At(custom, {"draining"})),
          .cordoned = IsTrue(At(custom, {"cordoned"}))};
}

}  // namespace

std::string EncodeDevices(const std::vector<Device>& devices) {
  json::array entries;
  for (const Device& device : devices) entries.push_back(Encode(device));
  return ToText(entries);
}

StatusOr<std::vector<Device>> DecodeDevices(std::string_view text) {
  ASSIGN_OR_RETURN(const json::value list, ParseJson(text));
  if (!list.is_array() || list.get_array().size() > kMaxCards) {
    return Invalid("not a JSON list of at most {} cards", kMaxCards);
  }
  std::vector<Device> devices;
  for (const json::value& entry : list.get_array()) {
    RETURN_IF_ERROR(CheckTypes(entry));
    devices.push_back(Decode(entry));
  }
  return devices;
}

bool IsListed(const Device& device, const std::vector<std::string>& ids_or_addresses) {
  return FindIf(ids_or_addresses, [&](const std::string& entry) {
           return entry == device.id || ParsePciAddress(entry) == device.address;
         }) != nullptr;
}

bool AreLinked(const Device& a, const Device& b) {
  return Contains(a.xgmi_peers, b.address) && Contains(b.xgmi_peers, a.address);
}

bool AreAlike(const Device& a, const Device& b) {
  const auto key = [](const Device& device) {
    return std::tie(device.memory, device.cus, device.cus_per_wgp, device.cu_unit, device.parts,
                    device.type, device.partition_profile);
  };
  return key(a) == key(b);
}

}  // namespace amvgpu
