// What the labels and annotations of a pod, or of its owner, say about its admission.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/units.h"

namespace amvgpu {

// What may happen to a pod's slices while it runs. Unlike the other options, these can be changed
// then.
struct Elasticity {
  std::optional<bool> movable;
  std::optional<bool> burst;
  MiB max_memory;  // on each device; 0 means the device's size

  auto operator<=>(const Elasticity&) const = default;
};

struct WorkloadOptions {
  std::string queue;
  std::string priority_class;
  std::optional<bool> gang;
  std::optional<bool> preemptible;
  std::optional<bool> visible_devices_env;
  Elasticity elasticity;
  std::int64_t min_pods = 0;         // for partial admission; 0 means all
  std::int64_t time_limit = 0;       // in seconds; 0 means none
  std::string admission_gates;       // the controllers that must agree first
  bool managed_by_kueue = false;     // it has a mark that a running Kueue gives its workloads
  std::vector<std::string> ignored;  // a sentence for each key that has no effect

  auto operator<=>(const WorkloadOptions&) const = default;

  // What an owner says wins over what its pods say.
  void Inherit(const WorkloadOptions& owner);
};

WorkloadOptions ReadWorkloadOptions(const json::value& object);

// The value of an annotation that must be "true" or "false".
StatusOr<bool> ParseSwitchAnnotation(std::string_view key, const std::string& text);

// The value of names::kMaxMemory.
StatusOr<MiB> ParseMaxMemory(const std::string& text);

}  // namespace amvgpu
