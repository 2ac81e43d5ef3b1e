#include "api/registration.h"

#include <algorithm>
#include <limits>

#include "api/names.h"
#include "base/collections.h"
#include "base/json.h"
#include "base/text.h"
#include "model/cu_set.h"
#include "model/profile.h"
#include "model/request.h"

namespace amvgpu {
namespace {

constexpr size_t kMaxCards = 1024;

// A list, because names for each of 64 partitions would be most of the annotation. New facts go at
// its end.
json::array EncodeFacts(const DeviceFacts& facts) {
  return {facts.card_index,     facts.render_index,       facts.gpu_index.value_or(-1),
          facts.simds_per_cu,   facts.device_id,          facts.family,
          facts.pcie_root,      facts.memory_mode,        facts.product_name,
          facts.driver_version, facts.driver_src_version, facts.gfx_version};
}

DeviceFacts DecodeFacts(const json::value& value) {
  constexpr std::int64_t kLargest = 1 << 20;
  const json::array& list = AsArray(value);
  const auto number = [&](size_t i) -> std::optional<int> {
    const std::int64_t found = i < list.size() ? AsInteger(list[i]).value_or(-1) : -1;
    return found >= 0 && found <= kLargest ? std::optional(static_cast<int>(found)) : std::nullopt;
  };
  const auto text = [&](size_t i) { return i < list.size() ? AsString(list[i]) : std::string(); };
  return {.card_index = number(0).value_or(0),
          .render_index = number(1).value_or(0),
          .simds_per_cu = number(3).value_or(0),
          .device_id = text(4),
          .driver_version = text(9),
          .family = text(5),
          .pcie_root = text(6),
          .driver_src_version = text(10),
          .memory_mode = text(7),
          .product_name = text(8),
          .gpu_index = number(2),
          .gfx_version = number(11).value_or(0)};
}

json::object EncodeCustomInfo(const Device& device) {
  json::object info = {
      {"cuPerWGP", device.cus_per_wgp}, {"cuUnit", device.cu_unit}, {"pciBDF", device.address}};
  if (device.compute_queues > 0) info["computeQueues"] = device.compute_queues;
  if (!device.xgmi_peers.empty()) info["xgmiPeers"] = ToJsonArray(device.xgmi_peers.Items());
  if (!device.partition_profile.empty()) info["partitionProfile"] = device.partition_profile;
  if (device.reserved_memory > MiB{}) info["reservedMiB"] = device.reserved_memory.count;
  if (device.is_apu) info["apu"] = true;
  if (device.is_virtual_function) info["virtualFunction"] = true;
  if (device.draining) info["draining"] = true;
  if (device.healthy && device.cordoned) info["cordoned"] = true;
  if (device.facts != DeviceFacts()) info["facts"] = EncodeFacts(device.facts);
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
          .xgmi_peers = AddressList(AsStrings(At(custom, {"xgmiPeers"}))),
          .partition_profile = AsString(At(custom, {"partitionProfile"})),
          .is_apu = IsTrue(At(custom, {"apu"})),
          .is_virtual_function = IsTrue(At(custom, {"virtualFunction"})),
          .draining = IsTrue(At(custom, {"draining"})),
          .cordoned = IsTrue(At(custom, {"cordoned"})),
          .reserved_memory = MiB{std::clamp<std::int64_t>(
              AsInteger(At(custom, {"reservedMiB"})).value_or(0), 0, kMaxMiB)},
          .facts = DecodeFacts(At(custom, {"facts"}))};
}

int PartsOf(const Device& device, const std::vector<Device>& devices) {
  constexpr int kUsualDies = 8;
  if (const int fixed = PartitionsIn(device.mode); fixed > 0) return fixed;
  // One for each compute die: 8, or on an MI300A 6. Some may not be listed.
  const auto listed = std::count_if(devices.begin(), devices.end(),
                                    [&](const Device& it) { return it.address == device.address; });
  return device.address.empty() || listed >= kUsualDies - 1 || listed == 1
             ? kUsualDies
             : static_cast<int>(listed);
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

StatusOr<NodeDevices> ReadNodeDevices(const Node& node) {
  NodeDevices result;
  const std::vector<std::string> cordoned =
      SplitList(ValueOf(node.annotations, names::kCordonedCards));
  const std::string* const registration = Find(node.annotations, names::kRegistration);
  if (registration == nullptr) return result;
  ASSIGN_OR_RETURN(std::vector<Device> devices, DecodeDevices(*registration));
  result.devices.reserve(devices.size());
  for (Device& device : devices) {
    if (device.type.empty()) device.type = "AMD";
    if (ToLower(device.type).find("amd") == std::string::npos) {
      result.has_foreign_devices = true;
      continue;
    }
    // A booking could not name it.
    if ((device.id + device.type).find_first_of(",:;") != std::string::npos ||
        FindBy(result.devices, &Device::id, device.id) != nullptr)
      device.healthy = false;
    if (IsListed(device, cordoned)) result.cordoned.push_back(device.id);
    result.devices.push_back(std::move(device));
  }
  for (Device& device : result.devices) device.parts = PartsOf(device, result.devices);
  return result;
}

}  // namespace amvgpu
