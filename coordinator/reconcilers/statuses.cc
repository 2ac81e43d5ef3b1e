#include "coordinator/reconcilers/statuses.h"

#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/balances.h"
#include "scheduler/cache/survey.h"

namespace amvgpu {
namespace {

// Keeps the stored time while the condition's status stays.
json::array Conditions(const char* type, bool holds, const Condition& condition,
                       const Catalog::Record& record, Time now) {
  const json::array& stored = AsArray(At(record.status, {"conditions"}));
  const char* const status = holds ? "True" : "False";
  const bool lasts = !stored.empty() && At(stored[0], {"status"}) == status;
  json::array conditions;
  conditions.push_back(
      {{"type", type},
       {"status", status},
       {"reason", condition.reason},
       {"message", condition.message},
       {"observedGeneration", record.generation},
       {"lastTransitionTime",
        lasts ? AsString(At(stored[0], {"lastTransitionTime"})) : FormatTime(now)}});
  return conditions;
}

// By Project: why the cluster is too small for its quota.
using Shortages = std::map<std::string, std::string>;

Condition TroubleOf(const Cache& cache, const Project& project, const Shortages& shortages) {
  if (Condition inactive = WhyInactive(project, cache.catalog(), cache.settings());
      !inactive.reason.empty())
    return inactive;
  if (!project.validation_error.empty()) return {"Invalid", project.validation_error};
  if (!cache.catalog().namespaces.contains(project.name))
    return {"NamespaceMissing", fmt::format("Create the namespace {}", project.name)};
  if (const std::string* const sentence = Find(shortages, project.name))
    return {"ClusterTooSmall", *sentence};
  return {};
}

json::value ProjectStatus(const Cache& cache, const Project& project, const Shortages& shortages,
                          const WorkloadCounts& counts, const Catalog::Record& record) {
  json::object ensured;
  json::object used;
  json::object borrowed;
  json::object models;
  if (const Queue* const* const queue = Find(cache.quotas().projects, project.name)) {
    for (const auto& [resource, balance] : BalancesOf(**queue, cache.quota_usage())) {
      ensured[resource] = FormatBalance(resource, balance.ensured);
      used[resource] = FormatBalance(resource, balance.used);
      borrowed[resource] = FormatBalance(resource, balance.borrowed);
    }
    for (const Queue::Option& option : (*queue)->groups.front()) {
      const std::int64_t nominal = option.accounts[0]->quota.nominal;
      const std::int64_t usage = std::max(cache.quota_usage().Used(*option.accounts[0]),
                                          cache.quota_usage().Used(*option.accounts[1]));
      if (!cache.quotas().models.empty() && nominal + usage > 0)
        models[option.flavor.name] = {{"ensured", FormatCards(nominal)},
                                      {"used", FormatCards(usage)}};
    }
  }
  const Condition trouble = TroubleOf(cache, project, shortages);
  const bool ready = trouble.reason.empty();
  return {{"ensured", ensured},
          {"used", used},
          {"borrowed", borrowed},
          {"models", models},
          {"running", counts.running},
          {"waiting", counts.waiting},
          {"conditions",
           Conditions("Ready", ready,
                      ready ? Condition{"Ready", "The cluster has room for its quota"} : trouble,
                      record, cache.now())}};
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
      {"admittedWorkloads", counts.running},
      {"flavorsReservation", usage},
      {"flavorsUsage", usage},
      {"conditions", Conditions("Active", active,
                                active ? Condition{"Ready", when_active} : inactive, record, now)}};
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
  status["flavorUsage"] = json::value(status.at("flavorsUsage"));  // v1beta1's spelling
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
  Shortages shortages = Shortfalls(catalog.projects, cache.capacity());
  if (!catalog.projects.empty()) shortages.merge(OutOfReach(cache));
  for (const auto& entry : catalog.projects) {
    const Queue* const* const queue = Find(cache.quotas().projects, entry.first);
    offer({"Project", "", entry.first}, [&](const Catalog::Record& record) {
      return ProjectStatus(cache, entry.second, shortages,
                           queue == nullptr ? WorkloadCounts() : counts[*queue], record);
    });
  }
  if (!cache.settings().serves_kueue) return updates;
  for (const auto& entry : cache.quotas().cluster_queues) {
    const Queue& queue = *entry.second;
    const char* const when_active =
        queue.spec.has_fair_sharing
            ? "It admits new workloads. amvgpu has no fair sharing, and ignores the weight"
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
      for (const auto& [account, amount] : pod->charges) local.usages[account] += amount;
    }
  }
  for (const auto& entry : catalog.local_queues)
    offer(entry.first, [&](const Catalog::Record& record) {
      return LocalQueueStatus(cache, entry.first, locals[entry.first], record);
    });
  return updates;
}

}  // namespace amvgpu
