#include "api/project.h"

#include <absl/strings/ascii.h>

#include "api/quantity.h"
#include "api/queues.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

StatusOr<std::int64_t> ReadShare(const json::value& quantity) {
  constexpr std::int64_t kMaxGpus = 1'000'000;
  const StatusOr<std::int64_t> thousandths = ParseScaledQuantity(AsText(quantity), 3);
  if (!thousandths.ok() || *thousandths > 1000 * kMaxGpus)
    return Invalid("{} is not a number of GPUs such as 2 or \"0.5\"", Quote(AsText(quantity)));
  return *thousandths * kThousandthOfCard;
}

StatusOr<std::int64_t> ReadProjectAmount(std::string_view resource, const json::value& quantity) {
  if (resource == "gpus") return ReadShare(quantity);
  if (resource == "cpu" || resource == "memory" || resource == "ephemeral-storage")
    return ReadAmount(resource, quantity);
  return Invalid("the keys are gpus, cpu, memory and ephemeral-storage");
}

// What is ensured stays ensured even in an invalid Project. Call it while `quota` has "gpus".
Status RaiseLimitToQuota(Project& project) {
  Status status;
  for (auto& [resource, limit] : project.limit) {
    const std::int64_t* const quota = Find(project.quota, resource);
    if (quota == nullptr || limit >= *quota) continue;
    status = Invalid(
        "spec.limit.{0}: {1} is below the ensured spec.quota.{0}, which is {2}; raise the limit, "
        "or lower the quota",
        resource, FormatProjectAmount(resource, limit), FormatProjectAmount(resource, *quota));
    limit = *quota;
  }
  return status;
}

StatusOr<std::int64_t> ReadSeconds(const json::value& spec, const char* field) {
  constexpr int kYear = 365 * 86'400;
  if (At(spec, {field}).is_null()) return 0;
  const StatusOr<int> seconds = ParseWholeNumber(AsText(At(spec, {field})), 0, kYear);
  RETURN_IF_ERROR(WithContext(seconds.status(), fmt::format("spec.{}", field)));
  return *seconds;
}

Status ReadSharingRules(const json::value& spec, Project& project) {
  const StatusOr<double> weight = ReadWeight(At(spec, {"weight"}));
  RETURN_IF_ERROR(WithContext(weight.status(), "spec.weight"));
  project.weight = *weight;
  ASSIGN_OR_RETURN(project.min_run_seconds, ReadSeconds(spec, "minRunSeconds"));
  ASSIGN_OR_RETURN(project.idle_timeout_seconds, ReadSeconds(spec, "idleTimeoutSeconds"));
  return OkStatus();
}

}  // namespace

std::string FormatCards(std::int64_t share) {
  const std::int64_t thousandths = (share + kThousandthOfCard / 2) / kThousandthOfCard;
  std::string text = fmt::format("{}.{:03}", thousandths / 1000, thousandths % 1000);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string FormatProjectAmount(const std::string& resource, std::int64_t amount) {
  return resource == "gpus" ? FormatCards(amount) : FormatAmount(resource, amount);
}

Project ReadProject(const json::value& object) {
  const json::value& spec = At(object, {"spec"});
  Project project{.name = AsString(At(object, {"metadata", "name"})),
                  .created = AsString(At(object, {"metadata", "creationTimestamp"})),
                  .zones = AsStrings(At(spec, {"zones"})),
                  .nodes = AsStrings(At(spec, {"nodes"})),
                  .parent = AsString(At(spec, {"parent"}))};
  const auto sound = [&](const StatusOr<std::int64_t>& amount, const char* field,
                         std::string_view key) {
    if (!amount.ok())
      project.validation_error =
          fmt::format("spec.{}.{}: {}", field, key, Message(amount.status()));
    return amount.value_or(0);
  };
  const auto read_amounts = [&](const char* field) {
    Resources amounts;
    for (const auto& [key, value] : AsObject(At(spec, {field}))) {
      if (value.is_null()) continue;
      const StatusOr<std::int64_t> amount = ReadProjectAmount(key, value);
      sound(amount, field, key);
      if (amount.ok()) amounts[key] = *amount;
    }
    return amounts;
  };
  project.quota = read_amounts("quota");
  project.limit = read_amounts("limit");
  if (const Status raised = RaiseLimitToQuota(project); !raised.ok())
    project.validation_error = Message(raised);
  project.gpus = project.quota["gpus"];
  project.quota.erase("gpus");
  if (const Status read = ReadSharingRules(spec, project); !read.ok())
    project.validation_error = Message(read);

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
