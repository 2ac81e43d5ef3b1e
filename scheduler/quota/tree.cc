#include "scheduler/quota/tree.h"

#include <algorithm>

#include "api/names.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

Measure MeasureOf(const std::string& resource) {
  static const std::map<std::string, Measure> measures = {{"pods", Measure::kPods},
                                                          {names::kGpu, Measure::kSlots},
                                                          {names::kSlotsQuota, Measure::kSlots},
                                                          {names::kGpuCores, Measure::kCores},
                                                          {names::kTotalCores, Measure::kCores},
                                                          {names::kGpuMemory, Measure::kMemory},
                                                          {names::kTotalMemory, Measure::kMemory},
                                                          {kMemoryShare, Measure::kMemoryShare},
                                                          {kCuShare, Measure::kCuShare}};
  const Measure* const measure = Find(measures, resource);
  return measure == nullptr ? Measure::kRequest : *measure;
}

// By model. What a Project ties to no model is ensured on the cards that nobody names, and where
// those run out, on what is left of the named ones.
std::map<std::string, Resources> ShareOutGpus(const std::vector<const Project*>& oldest_first,
                                              const std::vector<std::string>& models,
                                              const Capacity& capacity) {
  Resources left;
  for (const Capacity::Kind& kind : capacity.kinds)
    left[ModelOf(kind.device.type, models)] += kind.share;
  for (const Project* project : oldest_first) {
    for (const auto& [model, share] : project->models) left[model] -= share;
  }
  std::vector<std::string> order = models;
  order.insert(order.begin(), kOtherModels);
  std::map<std::string, Resources> shares;
  for (const Project* project : oldest_first) {
    Resources& own = shares[project->name] = project->models;
    std::int64_t rest = project->gpus;
    for (const auto& [model, share] : own) rest -= share;
    for (const std::string& model : order) {
      const std::int64_t taken = std::clamp<std::int64_t>(left[model], 0, rest);
      own[model] += taken;
      left[model] -= taken;
      rest -= taken;
    }
    own[kOtherModels] += rest;  // the cluster has shrunk
  }
  return shares;
}

QueueSpec ProjectQueue(std::string name, Resources gpus, const std::vector<std::string>& models,
                       Resources quota, const std::set<std::string>& limited) {
  QueueSpec spec{.name = std::move(name),
                 .groups = {{}},
                 .namespaces = Selector(),
                 .within_queue = Preemption::kLowerPriority,
                 .reclaim = Preemption::kAny,
                 .next_flavor_before_preempting = false};
  const auto add_model = [&](const std::string& model) {
    spec.groups[0].flavors.push_back(
        {model, {{kMemoryShare, {gpus[model]}}, {kCuShare, {gpus[model]}}}});
  };
  add_model(kOtherModels);
  std::for_each(models.begin(), models.end(), add_model);
  if (!limited.empty()) spec.groups.push_back({{{"default"}}});
  for (const std::string& resource : limited)
    spec.groups[1].flavors[0].quotas[resource] = {quota[resource]};
  return spec;
}

// Adds to what the cohort has of one resource, and returns that account.
const Account& Lend(Cohort& cohort, const std::string& flavor, const std::string& resource,
                    std::int64_t amount) {
  Account& account =
      cohort.accounts.try_emplace({flavor, resource}, flavor, resource, MeasureOf(resource))
          .first->second;
  account.subtree_quota = std::min(account.subtree_quota + amount, 4 * kBoundless);
  return account;
}

void OpenAccounts(Queue& queue, Cohort& cohort, const Catalog& catalog) {
  queue.cohort = &cohort;
  cohort.queues.push_back(&queue);
  for (const ResourceGroup& group : queue.spec.groups) {
    Queue::Group& options = queue.groups.emplace_back();
    for (const auto& [name, quotas] : group.flavors) {
      const Flavor* const flavor =
          queue.source == Queue::Source::kKueue ? Find(catalog.flavors, name) : nullptr;
      Queue::Option& option =
          options.emplace_back(Queue::Option{flavor == nullptr ? Flavor{name} : *flavor});
      for (const auto& [resource, quota] : quotas) {
        Account& account = queue.accounts.emplace_back(
            Account{name, resource, MeasureOf(resource), quota, nullptr, quota.nominal});
        account.parent = &Lend(cohort, name, resource, quota.nominal - account.guaranteed());
        option.accounts.push_back(&account);
      }
    }
  }
}

// In the words of Kueue's Active condition.
Condition WhyInactive(const QueueSpec& spec, const Catalog& catalog) {
  if (!spec.validation_error.empty()) return {"Invalid", spec.validation_error};
  std::string unsupported = spec.unsupported;
  if (const CohortSpec* const cohort = Find(catalog.cohorts, spec.cohort);
      cohort != nullptr && cohort->is_nested)
    unsupported = "nested cohorts";
  for (const ResourceGroup& group : spec.groups) {
    for (const auto& [name, quotas] : group.flavors) {
      const Flavor* const flavor = Find(catalog.flavors, name);
      if (flavor == nullptr)
        return {"FlavorNotFound", fmt::format("ResourceFlavor {} does not exist", name)};
      if (flavor->has_topology) unsupported = "topologies";
    }
  }
  if (!unsupported.empty()) return {"Unsupported", "amvgpu does not support " + unsupported};
  return spec.stop == StopPolicy::kNone ? Condition()
                                        : Condition{"Stopped", "its stopPolicy holds it"};
}

}  // namespace

Condition WhyInactive(const Project& project, const Catalog& catalog, const Settings& settings) {
  const Governance governance = GovernanceOf(project.name, catalog, settings);
  if (governance == Governance::kExempt)
    return {"NamespaceExempt", fmt::format("no quota governs the namespace {}", project.name)};
  if (governance == Governance::kRealKueue)
    return {
        "GovernedByKueue",
        fmt::format("the namespace {} has a LocalQueue, so Kueue keeps its quota", project.name)};
  return {};
}

std::vector<QueueSpec> CompileProjects(const Catalog& catalog, const Capacity& capacity,
                                       const Settings& settings) {
  std::vector<const Project*> active;
  std::set<std::string> limited;
  for (const auto& [name, project] : catalog.projects) {
    if (!WhyInactive(project, catalog, settings).reason.empty()) continue;
    active.push_back(&project);
    for (const auto& [resource, amount] : project.quota) limited.insert(resource);
  }
  if (active.empty()) return {};
  std::stable_sort(active.begin(), active.end(),
                   [](const Project* a, const Project* b) { return a->created < b->created; });
  const std::vector<std::string> models = NamedModels(catalog.projects);
  std::map<std::string, Resources> gpus = ShareOutGpus(active, models, capacity);
  std::vector<QueueSpec> specs;
  specs.reserve(active.size() + 1);
  for (const Project* project : active)
    specs.push_back(
        ProjectQueue(project->name, gpus[project->name], models, project->quota, limited));
  specs.push_back(ProjectQueue("", {}, models, {}, limited));
  return specs;
}

QuotaTree::QuotaTree(const Catalog& catalog, std::vector<QueueSpec> compiled_projects,
                     const Settings& settings)
    : project_specs(std::move(compiled_projects)), models(NamedModels(catalog.projects)) {
  Cohort& of_projects = cohorts.emplace_back();
  for (const QueueSpec& spec : project_specs) {
    const Project* const project = Find(catalog.projects, spec.name);
    Queue& queue = all.emplace_back(Queue{
        .source = project == nullptr ? Queue::Source::kOtherNamespaces : Queue::Source::kProject,
        .spec = spec});
    if (project != nullptr) queue.zones = project->zones;
    (project == nullptr ? other_namespaces : projects[spec.name]) = &queue;
    OpenAccounts(queue, of_projects, catalog);
  }
  // Real room bounds what Projects borrow. A bound on paper would count the pods of a cordoned node
  // against the cards of the others.
  for (auto& [key, account] : of_projects.accounts) account.subtree_quota = 4 * kBoundless;
  if (!settings.serves_kueue) return;

  std::map<std::string, Cohort*> named;
  for (const auto& [name, spec] : catalog.cluster_queues) {
    Cohort*& cohort = named[spec.cohort];
    if (cohort == nullptr || spec.cohort.empty()) cohort = &cohorts.emplace_back();
    Queue& queue = all.emplace_back(Queue{
        .source = Queue::Source::kKueue, .spec = spec, .inactive = WhyInactive(spec, catalog)});
    OpenAccounts(queue, *cohort, catalog);
    cluster_queues[name] = &queue;
  }
  for (const auto& [name, spec] : catalog.cohorts) {
    if (!named.contains(name)) continue;
    for (const ResourceGroup& group : spec.groups) {
      for (const auto& [flavor, quotas] : group.flavors) {
        for (const auto& [resource, quota] : quotas)
          Lend(*named[name], flavor, resource, quota.nominal);
      }
    }
  }
}

std::string FormatQuota(const Account& account, std::int64_t amount) {
  return account.measure >= Measure::kMemoryShare ? FormatCards(amount)
                                                  : FormatAmount(account.resource, amount);
}

}  // namespace amvgpu
