#include "api/project.h"

#include <absl/strings/ascii.h>

#include "api/quantity.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr std::int64_t kThousandth = kWholeCard / 1000;

StatusOr<std::int64_t> ReadShare(const json::value& quantity) {
  constexpr std::int64_t kMaxGpus = 1'000'000;
  const StatusOr<std::int64_t> thousandths = ParseScaledQuantity(AsText(quantity), 3);
  if (!thousandths.ok() || *thousandths > 1000 * kMaxGpus)
    return Invalid("{} is not a number of GPUs such as 2 or \"0.5\"", Quote(AsText(quantity)));
  return *thousandths * kThousandth;
}

}  // namespace

std::string FormatCards(std::int64_t share) {
  const std::int64_t thousandths = (share + kThousandth / 2) / kThousandth;
  std::string text = fmt::format("{}.{:03}", thousandths / 1000, thousandths % 1000);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

Project ReadProject(const json::value& object) {
  const json::value& spec = At(object, {"spec"});
  Project project{.name = AsString(At(object, {"metadata", "name"})),
                  .created = AsString(At(object, {"metadata", "creationTimestamp"})),
                  .zones = AsStrings(At(spec, {"zones"})),
                  .nodes = AsStrings(At(spec, {"nodes"}))};
  const auto sound = [&](const StatusOr<std::int64_t>& amount, const char* field,
                         std::string_view key) {
    if (!amount.ok())
      project.validation_error =
          fmt::format("spec.{}.{}: {}", field, key, Message(amount.status()));
    return amount.value_or(0);
  };
  for (const auto& [key, value] : AsObject(At(spec, {"quota"}))) {
    if (value.is_null()) continue;
    if (key == "gpus") {
      project.gpus = sound(ReadShare(value), "quota", key);
    } else if (key == "cpu" || key == "memory" || key == "ephemeral-storage") {
      project.quota[key] = sound(ReadAmount(key, value), "quota", key);
    } else {
      sound(Invalid("the quotas are gpus, cpu, memory and ephemeral-storage"), "quota", key);
    }
  }
  std::int64_t on_models = 0;
  for (const auto& [model, value] : AsObject(At(spec, {"models"}))) {
    const std::int64_t share = sound(
        Trim(model).empty() ? Invalid("the model has no name") : ReadShare(value), "models", model);
    on_models = std::min(on_models + share, kBoundless);
    if (share > 0 && on_models <= project.gpus)
      project.models[absl::AsciiStrToUpper(std::string(Trim(model)))] += share;
  }
  if (on_models > project.gpus && project.validation_error.empty()) {
    project.validation_error = fmt::format(
        "spec.models: they add up to {} GPUs, but are parts of spec.quota.gpus, which is {}",
        FormatCards(on_models), FormatCards(project.gpus));
  }
  return project;
}

}  // namespace amvgpu
