#include "api/queues.h"

#include <algorithm>
#include <limits>
#include <set>

#include "api/quantity.h"
#include "base/text.h"

namespace amvgpu {
namespace {

StatusOr<Quota> ReadQuota(const std::string& resource, const json::value& entry) {
  Quota quota;
  ASSIGN_OR_RETURN(quota.nominal, ReadAmount(resource, At(entry, {"nominalQuota"})));
  for (const auto& [key, limit] : {std::pair{"borrowingLimit", &quota.borrowing_limit},
                                   {"lendingLimit", &quota.lending_limit}}) {
    if (At(entry, {key}).is_null()) continue;
    ASSIGN_OR_RETURN(*limit, ReadAmount(resource, At(entry, {key})));
  }
  return quota;
}

StatusOr<std::vector<ResourceGroup>> ReadGroups(const json::value& spec, bool has_cohort,
                                                bool is_cohort = false) {
  std::vector<ResourceGroup> groups;
  std::set<std::string> resources;
  std::set<std::string> flavors;
  for (const json::value& item : AsArray(At(spec, {"resourceGroups"}))) {
    const std::string place = fmt::format("spec.resourceGroups[{}]", groups.size());
    const std::vector<std::string> covered = AsStrings(At(item, {"coveredResources"}));
    for (const std::string& resource : covered) {
      if (!resources.insert(resource).second)
        return Invalid("{}: {} is covered twice", place, Quote(resource));
    }
    ResourceGroup& group = groups.emplace_back();
    for (const json::value& flavor : AsArray(At(item, {"flavors"}))) {
      auto& [name, quotas] =
          group.flavors.emplace_back(ResourceGroup::FlavorQuotas{AsString(At(flavor, {"name"}))});
      if (!flavors.insert(name).second)
        return Invalid("{}: flavor {} is used twice", place, Quote(name));
      for (const json::value& entry : AsArray(At(flavor, {"resources"}))) {
        const std::string resource = AsString(At(entry, {"name"}));
        StatusOr<Quota> quota = ReadQuota(resource, entry);
        if (quota.ok() && !has_cohort && (quota->borrowing_limit || quota->lending_limit))
          quota = Invalid("a borrowing or lending limit needs a cohort");
        if (quota.ok() && !is_cohort && quota->lending_limit > quota->nominal)
          quota = Invalid("lendingLimit must not exceed nominalQuota");
        if (!quota.ok())
          return WithContext(quota.status(), fmt::format("{}: {} of flavor {}", place,
                                                         Quote(resource), Quote(name)));
        quotas[resource] = *quota;
      }
      const auto& listed = quotas;
      if (listed.size() != covered.size() ||
          !std::all_of(covered.begin(), covered.end(),
                       [&](const std::string& resource) { return listed.contains(resource); }))
        return Invalid("{}: flavor {} must list exactly the coveredResources", place, Quote(name));
    }
    if (group.flavors.empty() || covered.empty())
      return Invalid("{} needs coveredResources and flavors", place);
  }
  return groups;
}

Preemption ReadPreemption(const json::value& policy) {
  if (policy == "Any") return Preemption::kAny;
  if (policy == "LowerOrNewerEqualPriority") return Preemption::kLowerOrNewerEqualPriority;
  return policy == "LowerPriority" ? Preemption::kLowerPriority : Preemption::kNever;
}

StopPolicy ReadStopPolicy(const json::value& spec) {
  const json::value& policy = At(spec, {"stopPolicy"});
  return policy == "HoldAndDrain" ? StopPolicy::kHoldAndDrain
         : policy == "Hold"       ? StopPolicy::kHold
                                  : StopPolicy::kNone;
}

}  // namespace

StatusOr<double> ReadWeight(const json::value& weight) {
  constexpr double kMaxWeight = 1e6;
  if (weight.is_null()) return 1;
  const double number =
      weight.is_double()
          ? weight.get_double()
          : static_cast<double>(ParseScaledQuantity(AsText(weight), 3).value_or(-1)) / 1000;
  if (number >= 0 && number <= kMaxWeight) return number;
  return Invalid("{} is not a number from 0 to {}", Quote(AsText(weight)), kMaxWeight);
}

Flavor ReadFlavor(const json::value& object) {
  const json::value& spec = At(object, {"spec"});
  return {AsString(At(object, {"metadata", "name"})), ReadLabels(At(spec, {"nodeLabels"})),
          ReadTaints(At(spec, {"nodeTaints"})), ReadTolerations(At(spec, {"tolerations"})),
          !AsString(At(spec, {"topologyName"})).empty()};
}

QueueSpec ReadClusterQueue(const json::value& object) {
  const json::value& spec = At(object, {"spec"});
  const json::value& preemption = At(spec, {"preemption"});
  const json::value& fungibility = At(spec, {"flavorFungibility"});
  const json::value& when_can_preempt = At(fungibility, {"whenCanPreempt"});
  QueueSpec queue{
      .name = AsString(At(object, {"metadata", "name"})),
      .cohort = AsString(At(spec, {"cohortName"})),
      .strict_fifo = At(spec, {"queueingStrategy"}) == "StrictFIFO",
      .stop = ReadStopPolicy(spec),
      .within_queue = ReadPreemption(At(preemption, {"withinClusterQueue"})),
      .reclaim = ReadPreemption(At(preemption, {"reclaimWithinCohort"})),
      .next_flavor_before_borrowing = At(fungibility, {"whenCanBorrow"}) == "TryNextFlavor",
      .next_flavor_before_preempting =
          when_can_preempt != "Preempt" && when_can_preempt != "MayStopSearch",
      .prefers_preempting_to_borrowing =
          At(fungibility, {"preference"}) == "PreemptionOverBorrowing"};
  const StatusOr<double> weight = ReadWeight(At(spec, {"fairSharing", "weight"}));
  queue.weight = weight.value_or(1);
  queue.validation_error = Message(WithContext(weight.status(), "spec.fairSharing.weight"));
  if (queue.cohort.empty()) queue.cohort = AsString(At(spec, {"cohort"}));
  if (At(spec, {"namespaceSelector"}).is_object())
    queue.namespaces = ReadLabelSelector(At(spec, {"namespaceSelector"}));
  if (At(preemption, {"borrowWithinCohort", "policy"}) == "LowerPriority") {
    queue.borrowing_victims_up_to =
        AsInteger(At(preemption, {"borrowWithinCohort", "maxPriorityThreshold"}))
            .value_or(std::numeric_limits<std::int64_t>::max());
    if (queue.reclaim == Preemption::kNever)
      queue.validation_error = "spec.preemption: borrowWithinCohort needs reclaimWithinCohort";
  }
  if (!AsArray(At(spec, {"admissionChecks"})).empty() ||
      !AsArray(At(spec, {"admissionChecksStrategy", "admissionChecks"})).empty())
    queue.unsupported = "admission checks";
  if (At(spec, {"admissionScope", "admissionMode"}) == "UsageBasedAdmissionFairSharing")
    queue.unsupported = "admissionScope";
  const StatusOr<std::vector<ResourceGroup>> groups = ReadGroups(spec, !queue.cohort.empty());
  if (!groups.ok()) queue.validation_error = Message(groups.status());
  if (groups.ok()) queue.groups = *groups;
  return queue;
}

CohortSpec ReadCohort(const json::value& object) {
  const json::value& spec = At(object, {"spec"});
  return {ReadGroups(spec, /*has_cohort=*/true, /*is_cohort=*/true)
              .value_or(std::vector<ResourceGroup>()),
          AsString(At(spec, {"parentName"})),
          ReadWeight(At(spec, {"fairSharing", "weight"})).value_or(1)};
}

LocalQueue ReadLocalQueue(const json::value& object) {
  return {AsString(At(object, {"spec", "clusterQueue"})), ReadStopPolicy(At(object, {"spec"}))};
}

}  // namespace amvgpu
