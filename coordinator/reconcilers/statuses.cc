#include "coordinator/reconcilers/statuses.h"

#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/balances.h"
#include "scheduler/cache/survey.h"

namespace amvgpu {
namespace {

// Keeps the stored time while the condition's status stays.
json::value ConditionOf(const char* type, bool holds, const Condition& condition,
                        const Catalog::Record& record, Time now) {
  const char* const status = holds ? "True" : "False";
  const json::value* const same =
      FindIf(AsArray(At(record.status, {"conditions"})), [&](const json::value& it) {
        return At(it, {"type"}) == type && At(it, {"status"}) == status;
      });
  return {{"type", type},
          {"status", status},
          {"reason", condition.reason},
          {"message", condition.message},
          {"observedGeneration", record.generation},
          {"lastTransitionTime",
           same != nullptr ? AsString(At(*same, {"lastTransitionTime"})) : FormatTime(now)}};
}

// By Project.
struct Troubles {
  StringMap shortages;  // why the cluster is too small for its quota
  Projects active;
  StringMap errors;  // of its family
};

Condition WhyStarved(const Cache& cache, const PodInfo& pod) {
  const Workload& workload = *pod.workload;
  const std::string start = NameOf(workload) + " is within the ensured quota, but waits";
  const std::string explain = fmt::format(
      "`kubectl amvgpu explain -n {} {}` names the pods in its way", pod.name.ns, pod.name.name);
  if (!workload.may_preempt)
    return {"PreemptionPolicyNever",
            fmt::format("{}, because its preemptionPolicy is Never, so it takes no room back. Give "
                        "it another PriorityClass, or wait. {}",
                        start, explain)};
  return {"RoomHeldByEnsuredWorkloads",
          fmt::format(
              "{}, because the room that it needs is held by workloads that are within their own "
              "quotas, or that no Project may pre-empt. After {} seconds, room is kept for it as "
              "they end. It would start sooner if small slices were restarted, so that they are "
              "packed onto fewer cards; if it asked for less in each pod; or with another node. {}",
              start, cache.settings().reserve_after_seconds, explain)};
}

Condition TroubleOf(const Cache& cache, const Project& project, const Troubles& troubles) {
  if (Condition inactive = WhyInactive(project, cache.catalog(), cache.settings());
      !inactive.reason.empty())
    return inactive;
  if (!project.validation_error.empty()) return {"Invalid", project.validation_error};
  if (const std::string* const error = Find(troubles.errors, project.name))
    return {"Invalid", *error};
  if (!project.parent.empty() && !troubles.active.contains(project.parent))
    return {"ParentMissing", fmt::format("Create the Project {}, or remove spec.parent. Until then "
                                         "it counts as having no parent",
                                         project.parent)};
  if (!cache.catalog().namespaces.contains(project.name))
    return {"NamespaceMissing", fmt::format("Create the namespace {}", project.name)};
  if (const std::string* const sentence = Find(troubles.shortages, project.name))
    return {"ClusterTooSmall", *sentence};
  return {};
}

json::value ProjectStatus(const Cache& cache, const Project& project, const Troubles& troubles,
                          const WorkloadCounts& counts, const Catalog::Record& record) {
  json::object ensured;
  json::object used;
  json::object borrowed;
  json::object models;
  if (const Queue* const* const queue = Find(cache.quotas().projects, project.name)) {
    for (const auto& [resource, balance] : BalancesOf(**queue, cache.quota_usage())) {
      ensured[resource] = FormatProjectAmount(resource, balance.ensured);
      used[resource] = FormatProjectAmount(resource, balance.used);
      borrowed[resource] = FormatProjectAmount(resource, balance.borrowed);
    }
    for (const Queue::Option& option : (*queue)->groups.front()) {
      const int height = (*queue)->family == nullptr ? 0 : 1;
      const std::int64_t nominal = option.accounts[0]->Ancestor(height).subtree_quota;
      const std::int64_t usage =
          std::max(cache.quota_usage().Used(option.accounts[0]->Ancestor(height)),
                   cache.quota_usage().Used(option.accounts[1]->Ancestor(height)));
      if (!cache.quotas().models.empty() && nominal + usage > 0)
        models[option.flavor.name] = {{"ensured", FormatCards(nominal)},
                                      {"used", FormatCards(usage)}};
    }
  }
  const Condition trouble = TroubleOf(cache, project, troubles);
  const bool ready = trouble.reason.empty();
  json::array conditions;
  conditions.push_back(ConditionOf(
      "Ready", ready, ready ? Condition{"Ready", "The cluster has room for its quota"} : trouble,
      record, cache.now()));
  if (counts.starved != nullptr)
    conditions.push_back(
        ConditionOf("Starved", true, WhyStarved(cache, *counts.starved), record, cache.now()));
  return {{"ensured", ensured},
          {"used", used},
          {"borrowed", borrowed},
          {"models", models},
          {"running", counts.running},
          {"waiting", counts.waiting + counts.stuck},
          {"conditions", std::move(conditions)}};
}

using Usages = std::map<const Account*, std::int64_t>;

// With no `own`, the whole queue's.
json::array FlavorsUsage(const Cache& cache, const Queue* queue, const Usages* own) {
  json::array flavors;
  if (queue == nullptr) return flavors;
  for (const Queue::Group& group : queue->groups) {
    for (const Queue::Option& option : group) {
      json::array resources;
      for (const Account* account : option.accounts) {
        const std::int64_t total = own == nullptr           ? cache.quota_usage().Used(*account)
                                   : own->contains(account) ? own->at(account)
                                                            : 0;
        json::object entry = {{"name", account->resource}, {"total", FormatQuota(*account, total)}};
        if (own == nullptr)
          entry["borrowed"] =
              FormatQuota(*account, std::max<std::int64_t>(0, total - account->quota.nominal));
        resources.push_back(std::move(entry));
      }
      flavors.push_back({{"name", option.flavor.name}, {"resources", std::move(resources)}});
    }
  }
  return flavors;
}

json::object KueueStatus(const WorkloadCounts& counts, const json::array& usage,
                         const Condition& inactive, const char* when_active,
                         const Catalog::Record& record, Time now) {
  const bool active = inactive.reason.empty();
  return {
      {"pendingWorkloads", counts.waiting},
      {"reservingWorkloads", counts.reserving},
      {"admittedWorkloads", counts.running + counts.stuck},
      {"flavorsReservation", usage},
      {"flavorsUsage", usage},
      {"conditions",
       json::array({ConditionOf(
           "Active", active, active ? Condition{"Ready", when_active} : inactive, record, now)})}};
}

struct LocalQueueUsage {
  WorkloadCounts counts;
  Usages usages;
};

json::value LocalQueueStatus(const Cache& cache, const ObjectKey& key, const LocalQueueUsage& local,
                             const Catalog::Record& record) {
  const LocalQueue& spec = cache.catalog().local_queues.at(key);
  const Queue* const queue = cache.quotas().cluster_queues.contains(spec.cluster_queue)
                                 ? cache.quotas().cluster_queues.at(spec.cluster_queue)
                                 : nullptr;
  Condition inactive;
  if (queue != nullptr && !queue->is_active())
    inactive = {"ClusterQueueIsInactive", queue->inactive.message};
  if (queue == nullptr)
    inactive = {"ClusterQueueDoesNotExist",
                fmt::format("ClusterQueue {} does not exist", spec.cluster_queue)};
  if (spec.stop != StopPolicy::kNone) inactive = {"Stopped", "its stopPolicy holds it"};
  if (cache.quotas().projects.contains(key.ns))
    inactive = {"GovernedByProject", "the namespace has a Project, which keeps its quota"};
  json::object status = KueueStatus(local.counts, FlavorsUsage(cache, queue, &local.usages),
                                    inactive, "It takes new workloads", record, cache.now());
  // v1beta1's spelling. Kueue's own definitions drop it, and then it must not count as a
  // difference.
  if (json::value(status) != record.status)
    status["flavorUsage"] = json::value(status.at("flavorsUsage"));
  return status;
}

}  // namespace

std::vector<StatusUpdate> StatusUpdates(const Cache& cache) {
  const Catalog& catalog = cache.catalog();
  std::vector<StatusUpdate> updates;
  const auto offer = [&](const ObjectKey& key, const auto& make) {
    const Catalog::Record& record = catalog.records.at(key);
    if (json::value status = make(record); status != record.status)
      updates.push_back({key, record.uid, std::move(status)});
  };
  std::map<const Queue*, WorkloadCounts> counts = CountWorkloads(cache);
  Troubles troubles{Shortfalls(catalog.projects, cache.capacity()),
                    ActiveProjects(catalog, cache.settings())};
  troubles.errors = DivideAmongChildren(troubles.active).errors;
  if (!catalog.projects.empty()) troubles.shortages.merge(OutOfReach(cache));
  for (const auto& entry : catalog.projects) {
    const Queue* const* const queue = Find(cache.quotas().projects, entry.first);
    offer({"Project", "", entry.first}, [&](const Catalog::Record& record) {
      return ProjectStatus(cache, entry.second, troubles,
                           queue == nullptr ? WorkloadCounts() : counts[*queue], record);
    });
  }
  if (!cache.settings().serves_kueue) return updates;
  for (const auto& entry : cache.quotas().cluster_queues) {
    const Queue& queue = *entry.second;
    const char* const when_active =
        queue.spec.weight != 1 && !cache.settings().fair_sharing
            ? "It admits new workloads. Its weight counts only with coordinator.fairSharing.enabled"
            : "It admits new workloads";
    offer({"ClusterQueue", "", entry.first}, [&](const Catalog::Record& record) {
      return KueueStatus(counts[&queue], FlavorsUsage(cache, &queue, nullptr), queue.inactive,
                         when_active, record, cache.now());
    });
  }
  std::map<ObjectKey, LocalQueueUsage> locals;
  for (const auto& [address, workload] : cache.workloads()) {
    if (workload->assignment().local_queue.empty()) continue;
    LocalQueueUsage& local =
        locals[{"LocalQueue", workload->pods.front()->name.ns, workload->assignment().local_queue}];
    local.counts.Add(*workload, cache.now());
    for (const PodInfo* pod : workload->pods) {
      for (const Charge& charge : pod->charges) local.usages[charge.account] += charge.amount;
    }
  }
  for (const auto& entry : catalog.local_queues)
    offer(entry.first, [&](const Catalog::Record& record) {
      return LocalQueueStatus(cache, entry.first, locals[entry.first], record);
    });
  return updates;
}

}  // namespace amvgpu
