#include "api/disruption_budget.h"

#include <algorithm>

#include "base/text.h"

namespace amvgpu {
namespace {

std::optional<DisruptionBudget::Size> ReadBudgetSize(const json::value& value) {
  std::string text = AsText(value);
  const bool is_percentage = text.ends_with('%');
  if (is_percentage) text.pop_back();
  const auto count = ParseNumber<std::int32_t>(text);
  if (!count) return std::nullopt;
  return DisruptionBudget::Size{*count, is_percentage};
}

}  // namespace

std::int64_t DisruptionBudget::Allows(std::int64_t expected, std::int64_t healthy) const {
  // The status lags behind our own evictions, but only it knows which pods are ready.
  if (status) return std::min(status->disruptions_allowed, healthy - status->desired_healthy);
  const auto pods = [&](Size size) {
    return size.is_percentage ? (expected * size.count + 99) / 100 : size.count;
  };
  if (max_unavailable) return healthy - (expected - pods(*max_unavailable));
  return healthy - pods(min_available.value_or(Size()));
}

DisruptionBudget ReadDisruptionBudget(const json::value& object) {
  const json::value& spec = At(object, {"spec"});
  const auto of_status = [&](std::string_view key) {
    return std::clamp<std::int64_t>(AsInteger(At(object, {"status", key})).value_or(0), 0,
                                    INT32_MAX);
  };
  DisruptionBudget budget{.min_available = ReadBudgetSize(At(spec, {"minAvailable"})),
                          .max_unavailable = ReadBudgetSize(At(spec, {"maxUnavailable"}))};
  if (At(spec, {"selector"}).is_object())
    budget.selector = ReadLabelSelector(At(spec, {"selector"}));
  if (of_status("observedGeneration") > 0)
    budget.status = {of_status("desiredHealthy"), of_status("disruptionsAllowed")};
  return budget;
}

}  // namespace amvgpu
