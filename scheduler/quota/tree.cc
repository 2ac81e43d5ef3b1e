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

using CohortSpecs = std::map<std::string, CohortSpec>;

bool HasCycleAbove(const std::string& cohort, const CohortSpecs& specs) {
  size_t steps = 0;
  for (const CohortSpec* it = Find(specs, cohort); it != nullptr; it = Find(specs, it->parent)) {
    if (++steps > specs.size()) return true;
  }
  return false;
}

// Links queues and cohorts into trees, and their accounts likewise.
class TreeBuilder {
 public:
  // Projects have one root, which is named "". Of Kueue's cohorts, each without a parent is a root.
  TreeBuilder(const CohortSpecs& specs, bool of_projects, std::list<Cohort>& cohorts)
      : specs_(specs), of_projects_(of_projects), cohorts_(cohorts) {
    for (const auto& [name, spec] : specs) CohortNamed(name);
  }

  Cohort& CohortNamed(const std::string& name) {
    if (Cohort* const* const known = Find(named_, name)) return **known;
    static const CohortSpec implicit;
    const CohortSpec& spec = specs_.contains(name) ? specs_.at(name) : implicit;
    // A parent is made before its children.
    const bool has_parent =
        (!spec.parent.empty() || (of_projects_ && !name.empty())) && !HasCycleAbove(name, specs_);
    Cohort* const parent = has_parent ? &CohortNamed(spec.parent) : nullptr;
    Cohort& cohort = NewCohort(parent);
    named_[name] = &cohort;
    cohort.key = (of_projects_ ? "family " : "Cohort ") + name;
    cohort.weight = spec.weight;
    for (const ResourceGroup& group : spec.groups) {
      for (const auto& [flavor, quotas] : group.flavors) {
        for (const auto& [resource, quota] : quotas) Open(cohort, flavor, resource, quota);
      }
    }
    return cohort;
  }

  Cohort& NewCohort(const Cohort* parent = nullptr) {
    Cohort& cohort = cohorts_.emplace_back();
    cohort.cohort = parent;
    made_.push_back(&cohort);
    writable_[&cohort] = &cohort;
    return cohort;
  }

  void Add(Queue& queue, Cohort& cohort, const std::map<std::string, Flavor>& flavors) {
    queue.key = queue.Title();
    queue.cohort = &cohort;
    queue.weight = queue.spec.weight;
    queue.path = {&queue};
    for (const Cohort* above = &cohort; above != nullptr; above = above->cohort) {
      writable_.at(above)->queues.push_back(&queue);
      queue.path.push_back(queue.root = above);
    }
    for (const ResourceGroup& group : queue.spec.groups) {
      Queue::Group& options = queue.groups.emplace_back();
      for (const auto& [name, quotas] : group.flavors) {
        const Flavor* const flavor = Find(flavors, name);
        Queue::Option& option =
            options.emplace_back(Queue::Option{flavor == nullptr ? Flavor{name} : *flavor});
        for (const auto& [resource, quota] : quotas)
          option.accounts.push_back(&Open(queue, name, resource, quota));
      }
    }
    Complete(queue);
  }

  // Call it once all queues have been added.
  void Finish() {
    for (auto cohort = made_.rbegin(); cohort != made_.rend(); ++cohort) Complete(**cohort);
  }

 private:
  Account& Open(QuotaNode& node, const std::string& flavor, const std::string& resource,
                const Quota& quota) {
    Account& account = node.accounts.emplace_back(
        Account{flavor, resource, MeasureOf(resource), quota, nullptr, quota.nominal});
    account.parent = node.cohort == nullptr ? nullptr : &AccountIn(*node.cohort, account);
    account.root = account.parent == nullptr ? &account : account.parent->root;
    return account;
  }

  Account& AccountIn(const Cohort& cohort, const Account& like) {
    Cohort& writable = *writable_.at(&cohort);
    Account* const known = FindIf(writable.accounts, [&](const Account& it) {
      return it.flavor == like.flavor && it.resource == like.resource;
    });
    return known != nullptr ? *known : Open(writable, like.flavor, like.resource, {});
  }

  // Lends the node's quota to its parent. Its own children must have lent theirs.
  void Complete(QuotaNode& node) {
    for (Account& account : node.accounts) {
      for (const Account& twin : node.accounts) {
        if (account.quota.limit && twin.resource == account.resource)
          account.same_limit.push_back(&twin);
      }
      if (node.cohort == nullptr) continue;
      std::int64_t& above = AccountIn(*node.cohort, account).subtree_quota;
      above = std::min(above + account.subtree_quota - account.guaranteed(), 4 * kBoundless);
    }
  }

  const CohortSpecs& specs_;
  const bool of_projects_;
  std::list<Cohort>& cohorts_;
  std::vector<Cohort*> made_;
  std::map<std::string, Cohort*> named_;
  std::map<const Cohort*, Cohort*> writable_;
};

// In the words of Kueue's Active condition.
Condition WhyInactive(const QueueSpec& spec, const Catalog& catalog) {
  if (!spec.validation_error.empty()) return {"Invalid", spec.validation_error};
  if (HasCycleAbove(spec.cohort, catalog.cohorts))
    return {
        "Invalid",
        fmt::format("the parents of Cohort {} form a cycle; remove the parentName of one of them",
                    spec.cohort)};
  std::string unsupported = spec.unsupported;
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

void AddProjects(const Catalog& catalog, QuotaTree& tree) {
  TreeBuilder builder(tree.project_specs.cohorts, /*of_projects=*/true, tree.cohorts);
  for (const QueueSpec& spec : tree.project_specs.queues) {
    const Project* const project = Find(catalog.projects, spec.name);
    Queue& queue = tree.all.emplace_back();
    queue.source = project == nullptr ? Queue::Source::kOtherNamespaces : Queue::Source::kProject;
    queue.spec = spec;
    builder.Add(queue, builder.CohortNamed(spec.cohort), {});
    (project == nullptr ? tree.other_namespaces : tree.projects[spec.name]) = &queue;
    if (project == nullptr) continue;
    queue.zones = project->zones;
    if (spec.cohort == spec.name) queue.family = queue.cohort;
  }
  builder.Finish();
  // Real room bounds what Projects borrow. A bound on paper would count the pods of a cordoned node
  // against the cards of the others.
  for (Account& account : builder.CohortNamed("").accounts) account.subtree_quota = 4 * kBoundless;
}

void AddClusterQueues(const Catalog& catalog, QuotaTree& tree) {
  TreeBuilder builder(catalog.cohorts, /*of_projects=*/false, tree.cohorts);
  for (const auto& [name, spec] : catalog.cluster_queues) {
    Queue& queue = tree.all.emplace_back();
    queue.source = Queue::Source::kKueue;
    queue.spec = spec;
    queue.inactive = WhyInactive(spec, catalog);
    builder.Add(queue, spec.cohort.empty() ? builder.NewCohort() : builder.CohortNamed(spec.cohort),
                catalog.flavors);
    tree.cluster_queues[name] = &queue;
  }
  builder.Finish();
}

}  // namespace

QuotaTree::QuotaTree(const Catalog& catalog, CompiledProjects compiled, const Settings& settings)
    : project_specs(std::move(compiled)), models(NamedModels(catalog.projects)) {
  AddProjects(catalog, *this);
  if (settings.serves_kueue) AddClusterQueues(catalog, *this);
}

std::string FormatQuota(const Account& account, std::int64_t amount) {
  return account.measure >= Measure::kMemoryShare ? FormatCards(amount)
                                                  : FormatAmount(account.resource, amount);
}

}  // namespace amvgpu
