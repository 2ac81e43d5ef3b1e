#include "api/past_use.h"

#include <algorithm>
#include <cmath>

namespace amvgpu {
namespace {

constexpr int kPastUseVersion = 1;
constexpr const char* kPastUseKey = "use.json";
constexpr double kPartsPerWhole = 1e6;

}  // namespace

json::object EncodePastUse(const PastUse& use) {
  json::object millionths;
  for (const auto& [name, fraction] : use.fractions)
    millionths[name] = std::llround(fraction * kPartsPerWhole);
  return {{kPastUseKey, ToText({{"version", kPastUseVersion},
                                {"time", FormatTime(use.time)},
                                {"millionths", std::move(millionths)}})}};
}

PastUse ReadPastUse(const json::value& config_map) {
  const json::value stored =
      ParseJson(AsString(At(config_map, {"data", kPastUseKey}))).value_or(json::value());
  if (At(stored, {"version"}) != kPastUseVersion) return {};
  PastUse use{ReadTime(At(stored, {"time"}))};
  for (const auto& [name, parts] : AsObject(At(stored, {"millionths"})))
    use.fractions[std::string(name)] =
        std::clamp(static_cast<double>(AsInteger(parts).value_or(0)) / kPartsPerWhole, 0.0, 1.0);
  return use;
}

}  // namespace amvgpu
