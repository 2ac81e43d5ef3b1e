#include "policy/quota/status.h"

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

void Count(WorkloadCounts& counts, const Workload& workload, Time now) {
  const bool runs = FindIf(workload.pods, [](const PodInfo* it) {
                      return it->stage >= PodState::kAssumed;
                    }) != nullptr;
  const bool reserves =
      FindIf(workload.pods, [](const PodInfo* it) { return it->host != nullptr; }) != nullptr;
  counts.running += runs ? 1 : 0;
  counts.reserving += reserves ? 1 : 0;
  if (runs) return;
  ++counts.waiting;
  counts.longest_wait = std::max(counts.longest_wait, now - workload.waits_since);
}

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

Condition TroubleOf(const Cluster& cluster, const Project& project) {
  if (Condition inactive = WhyInactive(project, cluster.catalog, cluster.settings);
      !inactive.reason.empty())
    return inactive;
  if (!project.validation_error.empty()) return {"Invalid", project.validation_error};
  if (!cluster.catalog.namespaces.contains(project.name))
    return {"NamespaceMissing", fmt::format("Create the namespace {}", project.name)};
  for (const auto* sentences : {&cluster.shortfalls, &cluster.out_of_reach}) {
    if (const std::string* const sentence = Find(*sentences, project.name))
      return {"ClusterTooSmall", *sentence};
  }
  return {};
}

json::value ProjectStatus(const Cluster& cluster, const Project& project,
                          const WorkloadCounts& counts, const Catalog::Record& record) {
  json::object ensured;
  json::object used;
  json::object borrowed;
  json::object models;
  if (const Queue* const* const queue = Find(cluster.queues.projects, project.name)) {
    for (const auto& [resource, balance] : BalancesOf(**queue)) {
      ensured[resource] = FormatBalance(resource, balance.ensured);
      used[resource] = FormatBalance(resource, balance.used);
      borrowed[resource] = FormatBalance(resource, balance.borrowed);
    }
    for (const Queue::Option& option : (*queue)->groups.front()) {
      const std::int64_t nominal = option.accounts[0]->quota.nominal;
      const std::int64_t usage = std::max(option.accounts[0]->usage, option.accounts[1]->usage);
      if (!cluster.queues.models.empty() && nominal + usage > 0)
        models[option.flavor.name] = {{"ensured", FormatCards(nominal)},
                                      {"used", FormatCards(usage)}};
    }
  }
  const Condition trouble = TroubleOf(cluster, project);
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
                      record, cluster.now)}};
}

using Usages = std::map<const Account*, std::int64_t>;

// With no `own`, the whole queue's.
json::array FlavorsUsage(const Queue* queue, const Usages* own) {
  json::array flavors;
  if (queue == nullptr) return flavors;
  for (const Queue::Group& group : queue->groups) {
    for (const Queue::Option& option : group) {
      json::array resources;
      for (const Account* account : option.accounts) {
        const std::int64_t total = own == nullptr           ? account->usage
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

json::value LocalQueueStatus(const Cluster& cluster, const ObjectKey& key,
                             const LocalQueueUsage& local, const Catalog::Record& record) {
  const LocalQueue& spec = cluster.catalog.local_queues.at(key);
  const Queue* const queue = cluster.queues.cluster_queues.contains(spec.cluster_queue)
                                 ? cluster.queues.cluster_queues.at(spec.cluster_queue)
                                 : nullptr;
  Condition inactive;
  if (queue != nullptr && !queue->is_active())
    inactive = {"ClusterQueueIsInactive", queue->inactive.message};
  if (queue == nullptr)
    inactive = {"ClusterQueueDoesNotExist",
                fmt::format("ClusterQueue {} does not exist", spec.cluster_queue)};
  if (spec.stop != StopPolicy::kNone) inactive = {"Stopped", "its stopPolicy holds it"};
  if (cluster.queues.projects.contains(key.ns))
    inactive = {"GovernedByProject", "the namespace has a Project, which keeps its quota"};
  json::object status = KueueStatus(local.counts, FlavorsUsage(queue, &local.usages), inactive,
                                    "It takes new workloads", record, cluster.now);
  status["flavorUsage"] = json::value(status.at("flavorsUsage"));  // v1beta1's spelling
  return status;
}

}  // namespace

std::map<const Queue*, WorkloadCounts> CountWorkloads(const Cluster& cluster) {
  std::map<const Queue*, WorkloadCounts> counts;
  if (cluster.queues.all.empty()) return counts;
  for (const auto& [key, workload] : cluster.workloads)
    Count(counts[workload->queue], *workload, cluster.now);
  return counts;
}

std::map<std::string, Balance> BalancesOf(const Queue& queue) {
  std::map<std::string, Balance> balances;
  for (const Account& account : queue.accounts) {
    Balance& balance = balances[account.resource];
    balance.ensured += account.quota.nominal;
    balance.used += account.usage;
    balance.borrowed += std::max<std::int64_t>(0, account.usage - account.quota.nominal);
  }
  if (queue.source == Queue::Source::kKueue) return balances;
  const Balance memory = balances.extract(kMemoryShare).mapped();
  const Balance compute = balances.extract(kCuShare).mapped();
  balances["gpus"] = {memory.ensured, std::max(memory.used, compute.used),
                      std::max(memory.borrowed, compute.borrowed)};
  return balances;
}

std::string FormatBalance(const std::string& resource, std::int64_t amount) {
  return resource == "gpus" ? FormatCards(amount) : FormatAmount(resource, amount);
}

std::vector<StatusUpdate> StatusUpdates(const Cluster& cluster) {
  const Catalog& catalog = cluster.catalog;
  std::vector<StatusUpdate> updates;
  const auto offer = [&](const ObjectKey& key, const auto& make) {
    const Catalog::Record& record = catalog.records.at(key);
    if (json::value status = make(record); status != record.status)
      updates.push_back({key, record.uid, std::move(status)});
  };
  std::map<const Queue*, WorkloadCounts> counts = CountWorkloads(cluster);
  for (const auto& entry : catalog.projects) {
    Queue* const* const queue = Find(cluster.queues.projects, entry.first);
    offer({"Project", "", entry.first}, [&](const Catalog::Record& record) {
      return ProjectStatus(cluster, entry.second,
                           queue == nullptr ? WorkloadCounts() : counts[*queue], record);
    });
  }
  if (!cluster.settings.serves_kueue) return updates;
  for (const auto& entry : cluster.queues.cluster_queues) {
    const Queue& queue = *entry.second;
    const char* const when_active =
        queue.spec.has_fair_sharing
            ? "It admits new workloads. amvgpu has no fair sharing, and ignores the weight"
            : "It admits new workloads";
    offer({"ClusterQueue", "", entry.first}, [&](const Catalog::Record& record) {
      return KueueStatus(counts[&queue], FlavorsUsage(&queue, nullptr), queue.inactive, when_active,
                         record, cluster.now);
    });
  }
  std::map<ObjectKey, LocalQueueUsage> locals;
  for (const auto& [address, workload] : cluster.workloads) {
    if (workload->stands().local_queue.empty()) continue;
    LocalQueueUsage& local =
        locals[{"LocalQueue", workload->pods.front()->name.ns, workload->stands().local_queue}];
    Count(local.counts, *workload, cluster.now);
    for (const PodInfo* tenant : workload->pods) {
      for (const auto& [account, amount] : tenant->charges) local.usages[account] += amount;
    }
  }
  for (const auto& entry : catalog.local_queues)
    offer(entry.first, [&](const Catalog::Record& record) {
      return LocalQueueStatus(cluster, entry.first, locals[entry.first], record);
    });
  return updates;
}

}  // namespace amvgpu
