// Kueue's objects, v1beta1 and v1beta2 alike. Projects compile to the same values.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/resources.h"
#include "api/selectors.h"

namespace amvgpu {

struct Flavor {
  std::string name;
  Labels node_labels;
  std::vector<Taint> taints;
  std::vector<Toleration> tolerations;
  bool has_topology = false;

  bool operator==(const Flavor&) const = default;
};

struct Quota {
  std::int64_t nominal = 0;
  std::optional<std::int64_t> borrowing_limit;
  std::optional<std::int64_t> lending_limit;
  // Only Projects have these two.
  std::optional<std::int64_t> limit;  // of the resource in all flavors together
  bool is_unset = false;              // the Project names no quota for the resource

  bool operator==(const Quota&) const = default;
};

struct ResourceGroup {
  struct FlavorQuotas {
    std::string flavor;
    std::map<std::string, Quota> quotas;  // by resource

    bool operator==(const FlavorQuotas&) const = default;
  };

  std::vector<FlavorQuotas> flavors;  // in order of preference; all have the same resources

  bool operator==(const ResourceGroup&) const = default;
};

enum class StopPolicy { kNone, kHold, kHoldAndDrain };
enum class Preemption { kNever, kLowerPriority, kLowerOrNewerEqualPriority, kAny };

struct QueueSpec {
  std::string name;
  std::string cohort;
  std::vector<ResourceGroup> groups;
  std::optional<Selector> namespaces;  // absent matches none
  bool strict_fifo = false;
  StopPolicy stop = StopPolicy::kNone;

  Preemption within_queue = Preemption::kNever;
  Preemption reclaim = Preemption::kNever;
  // If set, it may pre-empt while it borrows: victims of a lower priority, up to this one.
  std::optional<std::int64_t> borrowing_victims_up_to;

  bool next_flavor_before_borrowing = false;
  bool next_flavor_before_preempting = true;
  bool prefers_preempting_to_borrowing = false;

  double weight = 1;  // under fair sharing
  std::int64_t min_run_seconds = 0;
  std::int64_t idle_timeout_seconds = 0;
  std::string unsupported;       // the feature that keeps it inactive
  std::string validation_error;  // what Kueue's webhook would refuse

  bool operator==(const QueueSpec&) const = default;
};

struct CohortSpec {
  std::vector<ResourceGroup> groups;
  std::string parent;
  double weight = 1;

  bool operator==(const CohortSpec&) const = default;
};

struct LocalQueue {
  std::string cluster_queue;
  StopPolicy stop = StopPolicy::kNone;

  bool operator==(const LocalQueue&) const = default;
};

// A number or a quantity. Absent means 1.
StatusOr<double> ReadWeight(const json::value& weight);

Flavor ReadFlavor(const json::value& object);
QueueSpec ReadClusterQueue(const json::value& object);
CohortSpec ReadCohort(const json::value& object);
LocalQueue ReadLocalQueue(const json::value& object);

}  // namespace amvgpu
