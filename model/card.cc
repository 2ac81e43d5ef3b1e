#include "model/card.h"

#include <algorithm>
#include <limits>

#include "base/collections.h"
#include "model/cu_set.h"
#include "model/json.h"

namespace amvgpu {
namespace {

constexpr size_t kMostCards = 1024;

// HAMi omits zero values.
json::object WithoutZeros(const json::object& all) {
  json::object kept;
  for (const auto& [key, value] : all) {
    const bool is_zero = value == 0 || value == false || value == "" || value == json::array();
    if (!is_zero) kept[key] = value;
  }
  return kept;
}

json::object Encode(const Card& card) {
  return WithoutZeros(
      {{"id", card.id},
       {"index", card.index},
       {"count", card.slots},
       {"devmem", card.memory.count},
       {"devcore", card.cus.count},
       {"type", card.type},
       {"numa", card.numa_node},
       {"mode", card.mode},
       {"health", card.healthy},
       {"devicevendor", "amd"},
       {"custominfo", WithoutZeros({{"apu", card.is_apu},
                                    {"computeQueues", card.compute_queues},
                                    {"cuPerWGP", card.cus_per_wgp},
                                    {"cuUnit", card.cu_unit},
                                    {"partitionProfile", card.partition_profile},
                                    {"pciBDF", card.address},
                                    {"virtualFunction", card.is_virtual_function},
                                    {"xgmiPeers", ToJsonArray(card.xgmi_peers)}})}});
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
          .healthy = IsTrue(At(entry, {"health"})),
          .address = AsString(At(custom, {"pciBDF"})),
          .cus_per_wgp = custom_count("cuPerWGP", 1),
          .cu_unit = custom_count("cuUnit", 1),
          .compute_queues = custom_count("computeQueues", 0),
          .xgmi_peers = AsStrings(At(custom, {"xgmiPeers"})),
          .partition_profile = AsString(At(custom, {"partitionProfile"})),
          .is_apu = IsTrue(At(custom, {"apu"})),
          .is_virtual_function = IsTrue(At(custom, {"virtualFunction"}))};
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

bool AreLinked(const Card& a, const Card& b) {
  return Contains(a.xgmi_peers, b.address) && Contains(b.xgmi_peers, a.address);
}

}  // namespace amvgpu
