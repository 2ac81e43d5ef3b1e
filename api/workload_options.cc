#include "api/workload_options.h"

#include <fmt/format.h>

#include <array>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/request.h"

namespace amvgpu {
namespace {

constexpr std::string_view kKueueDomain = "kueue.x-k8s.io/";

// These are read elsewhere, or ask for what we do anyway.
constexpr std::array<std::string_view, 5> kHonouredAnnotations = {
    names::kGroupName, names::kGroupSize, names::kAdmissionGates, "kueue.x-k8s.io/elastic-job",
    "kueue.x-k8s.io/podset-unconstrained-topology"};

constexpr std::array<std::string_view, 6> kKueuesMarks = {
    names::kQueueName,         "kueue.x-k8s.io/managed",          "kueue.x-k8s.io/podset",
    "kueue.x-k8s.io/workload", "kueue.x-k8s.io/local-queue-name", "kueue.x-k8s.io/role-hash"};

class OptionReader {
 public:
  explicit OptionReader(WorkloadOptions& options) : options_(options) {}

  void ReadLabel(std::string_view key, const json::value& value) {
    if (key == names::kQueueName) {
      options_.queue = AsText(value);
    } else if (key == names::kWorkloadPriority) {
      options_.priority_class = AsText(value);
    } else if (key == names::kTimeLimit) {
      options_.time_limit = ReadCount(key, value);
    } else if (key == names::kGang || key == names::kPreemptible || key == names::kMinParallelism ||
               key == names::kVisibleDevicesEnv || key == names::kMovable || key == names::kBurst ||
               key == names::kMaxMemory || key == names::kResize) {
      Ignore(fmt::format("{} must be an annotation, not a label", key));
    } else if (key != names::kGroupName) {
      IgnoreIfKueues("label", key);
    }
  }

  void ReadAnnotation(std::string_view key, const json::value& value) {
    if (key == names::kAdmissionGates) options_.admission_gates = Trim(AsText(value));
    if (key == names::kGang) {
      options_.gang = ReadSwitch(key, value);
    } else if (key == names::kPreemptible) {
      options_.preemptible = ReadSwitch(key, value);
    } else if (key == names::kVisibleDevicesEnv) {
      options_.visible_devices_env = ReadSwitch(key, value);
    } else if (key == names::kMovable) {
      options_.elasticity.movable = ReadSwitch(key, value);
    } else if (key == names::kBurst) {
      options_.elasticity.burst = ReadSwitch(key, value);
    } else if (key == names::kMaxMemory) {
      const StatusOr<MiB> most = ParseMaxMemory(AsText(value));
      if (!most.ok()) Ignore(Message(most.status()));
      options_.elasticity.max_memory = most.value_or(MiB{});
    } else if (key == names::kMinParallelism) {
      options_.min_pods = ReadCount(key, value);
    } else if (key == names::kQueueName || key == names::kWorkloadPriority ||
               key == names::kTimeLimit) {
      Ignore(fmt::format("{} must be a label, not an annotation", key));
    } else if (!Contains(kHonouredAnnotations, key)) {
      IgnoreIfKueues("annotation", key);
    }
  }

 private:
  void Ignore(std::string why) {
    constexpr size_t kMaxListed = 8;
    if (options_.ignored.size() < kMaxListed) options_.ignored.push_back(std::move(why));
  }

  void IgnoreIfKueues(const char* type, std::string_view key) {
    if (key.find(kKueueDomain) != std::string_view::npos)
      Ignore(fmt::format("amvgpu does not support the {} {}", type, key));
  }

  std::int64_t ReadCount(std::string_view key, const json::value& value) {
    const std::int64_t count = ParseNumber<std::int32_t>(Trim(AsText(value))).value_or(0);
    if (count > 0) return count;
    Ignore(fmt::format("{} must be a whole number above 0, not {}", key, Quote(AsText(value))));
    return 0;
  }

  std::optional<bool> ReadSwitch(std::string_view key, const json::value& value) {
    const StatusOr<bool> is_on = ParseSwitchAnnotation(key, AsText(value));
    if (is_on.ok()) return *is_on;
    Ignore(Message(is_on.status()));
    return std::nullopt;
  }

  WorkloadOptions& options_;
};

}  // namespace

void WorkloadOptions::Inherit(const WorkloadOptions& owner) {
  const auto take = [&]<typename Value>(Value WorkloadOptions::* field) {
    if (owner.*field != Value()) this->*field = owner.*field;
  };
  take(&WorkloadOptions::queue);
  take(&WorkloadOptions::priority_class);
  take(&WorkloadOptions::gang);
  take(&WorkloadOptions::preemptible);
  take(&WorkloadOptions::visible_devices_env);
  if (owner.elasticity.movable) elasticity.movable = owner.elasticity.movable;
  if (owner.elasticity.burst) elasticity.burst = owner.elasticity.burst;
  if (owner.elasticity.max_memory > MiB{}) elasticity.max_memory = owner.elasticity.max_memory;
  take(&WorkloadOptions::min_pods);
  take(&WorkloadOptions::time_limit);
  take(&WorkloadOptions::admission_gates);
  take(&WorkloadOptions::managed_by_kueue);
  for (const std::string& why : owner.ignored) {
    if (!Contains(ignored, why)) ignored.push_back(why);
  }
}

StatusOr<bool> ParseSwitchAnnotation(std::string_view key, const std::string& text) {
  const std::string word = ToLower(Trim(text));
  if (word == "true" || word == "false") return word == "true";
  return Invalid(R"({} must be "true" or "false", not {})", key, Quote(text));
}

StatusOr<MiB> ParseMaxMemory(const std::string& text) {
  const std::int64_t count = ParseNumber<std::int64_t>(Trim(text)).value_or(0);
  if (count >= 1 && count <= kMaxMiB) return MiB{count};
  return Invalid(R"({} counts MiB from 1 to {} and takes no unit: write such as "65536", not {})",
                 names::kMaxMemory, kMaxMiB, Quote(text));
}

WorkloadOptions ReadWorkloadOptions(const json::value& object) {
  WorkloadOptions options;
  OptionReader reader(options);
  for (const auto& [key, value] : AsObject(At(object, {"metadata", "labels"}))) {
    reader.ReadLabel(key, value);
    options.managed_by_kueue |= Contains(kKueuesMarks, std::string_view(key));
  }
  for (const auto& [key, value] : AsObject(At(object, {"metadata", "annotations"}))) {
    reader.ReadAnnotation(key, value);
    options.managed_by_kueue |= Contains(kKueuesMarks, std::string_view(key));
  }
  return options;
}

}  // namespace amvgpu
