#include "model/card.h"

#include <algorithm>
#include <limits>

#include "base/collections.h"
#include "model/cu_set.h"
#include "model/json.h"
#include "model/pci_address.h"

namespace amvgpu {
namespace {

constexpr size_t kMostCards = 1024;

json::object EncodeCustomInfo(const Card& card) {
  json::object info = {
      {"cuPerWGP", card.cus_per_wgp}, {"cuUnit", card.cu_unit}, {"pciBDF", card.address}};
  if (card.compute_queues > 0) info["computeQueues"] = card.compute_queues;
  if (!card.xgmi_peers.empty()) info["xgmiPeers"] = ToJsonArray(card.xgmi_peers);
  if (!card.partition_profile.empty()) info["partitionProfile"] = card.partition_profile;
  if (card.is_apu) info["apu"] = true;
  if (card.is_virtual_function) info["virtualFunction"] = true;
  if (card.draining) info["draining"] = true;
  if (card.healthy && card.cordoned) info["cordoned"] = true;
  return info;
}

json::object Encode(const Card& card) {
  json::object entry = {{"id", card.id},
                        {"index", card.index},
                        {"count", card.slots},
                        {"devmem", card.memory.count},
                        {"devcore", card.cus.count},
                        {"type", card.type},
                        {"numa", card.numa_node},
                        {"health", card.healthy && !card.cordoned},
                        {"devicevendor", "amd"},
                        {"custominfo", EncodeCustomInfo(card)}};
  if (!card.mode.empty()) entry["mode"] = card.mode;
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

Card Decode(const json::value& entry) {
  const auto number = [&](std::string_view key) {
    return static_cast<int>(AsInteger(At(entry, {key})).value_or(0));
  };
  const json::value& custom = At(entry, {"custominfo"});
  const auto custom_count = [&](std::string_view key, std::int64_t least) {
    return static_cast<int>(
        std::clamp<std::int64_t>(AsInteger(At(custom, {key})).value_or(0), least, kMostCus));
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

std::string EncodeCards(const std::vector<Card>& cards) {
  json::array entries;
  for (const Card& card : cards) entries.push_back(Encode(card));
  return ToText(entries);
}

StatusOr<std::vector<Card>> DecodeCards(std::string_view text) {
  ASSIGN_OR_RETURN(const json::value list, ParseJson(text));
  if (!list.is_array() || list.get_array().size() > kMostCards) {
    return Invalid("not a JSON list of at most {} cards", kMostCards);
  }
  std::vector<Card> cards;
  for (const json::value& entry : list.get_array()) {
    RETURN_IF_ERROR(CheckTypes(entry));
    cards.push_back(Decode(entry));
  }
  return cards;
}

bool IsListed(const Card& card, const std::vector<std::string>& ids_or_addresses) {
  return FindIf(ids_or_addresses, [&](const std::string& entry) {
           return entry == card.id || ParsePciAddress(entry) == card.address;
         }) != nullptr;
}

bool AreLinked(const Card& a, const Card& b) {
  return Contains(a.xgmi_peers, b.address) && Contains(b.xgmi_peers, a.address);
}

bool AreAlike(const Card& a, const Card& b) {
  const auto key = [](const Card& card) {
    return std::tie(card.memory, card.cus, card.cus_per_wgp, card.cu_unit, card.parts, card.type,
                    card.partition_profile);
  };
  return key(a) == key(b);
}

}  // namespace amvgpu
