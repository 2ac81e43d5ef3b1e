#include "scheduler/quota/projects.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/collections.h"
#include "scheduler/quota/governance.h"

namespace amvgpu {
namespace {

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

// What is the same for all Projects.
struct ProjectLayout {
  std::vector<std::string> models;  // with kOtherModels first
  std::set<std::string> resources;  // beside GPUs: those that any Project names
};

// `written` is the Project as its author wrote it, and says which resources are unset.
std::vector<ResourceGroup> GroupsOf(const ProjectLayout& layout, const Project& written,
                                    Resources gpus, Resources quota, const Resources& limits) {
  const auto limit_of = [&](const std::string& resource) {
    const std::int64_t* const limit = Find(limits, resource);
    return limit == nullptr ? std::nullopt : std::optional(*limit);
  };
  std::vector<ResourceGroup> groups(1);
  for (const std::string& model : layout.models) {
    const Quota share{.nominal = gpus[model], .limit = limit_of("gpus")};
    groups[0].flavors.push_back({model, {{kMemoryShare, share}, {kCuShare, share}}});
  }
  if (!layout.resources.empty()) groups.push_back({{{"default"}}});
  for (const std::string& resource : layout.resources)
    groups[1].flavors[0].quotas[resource] = {.nominal = quota[resource],
                                             .limit = limit_of(resource),
                                             .is_unset = !written.quota.contains(resource)};
  return groups;
}

QueueSpec ProjectQueue(const Project& project, std::string cohort,
                       std::vector<ResourceGroup> groups, double weight) {
  return {.name = project.name,
          .cohort = std::move(cohort),
          .groups = std::move(groups),
          .namespaces = Selector(),
          .within_queue = Preemption::kLowerPriority,
          .reclaim = Preemption::kAny,
          .next_flavor_before_preempting = false,
          .weight = weight,
          .min_run_seconds = project.min_run_seconds,
          .idle_timeout_seconds = project.idle_timeout_seconds};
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

Projects ActiveProjects(const Catalog& catalog, const Settings& settings) {
  Projects active = catalog.projects;
  std::erase_if(active, [&](const auto& it) {
    return !WhyInactive(it.second, catalog, settings).reason.empty();
  });
  return active;
}

CompiledProjects CompileProjects(const Catalog& catalog, const Capacity& capacity,
                                 const Settings& settings) {
  const Families families = DivideAmongChildren(ActiveProjects(catalog, settings));
  if (families.own.empty()) return {};
  ProjectLayout layout{NamedModels(catalog.projects)};
  std::vector<const Project*> oldest_first;
  for (const auto& [name, project] : families.own) {
    oldest_first.push_back(&project);
    for (const auto& [resource, amount] : project.quota) layout.resources.insert(resource);
    for (const auto& [resource, amount] : project.limit) layout.resources.insert(resource);
  }
  layout.resources.erase("gpus");
  std::ranges::stable_sort(oldest_first, {}, &Project::created);
  std::map<std::string, Resources> gpus = ShareOutGpus(oldest_first, layout.models, capacity);
  layout.models.insert(layout.models.begin(), kOtherModels);

  CompiledProjects compiled;
  for (const Project* own : oldest_first) {
    const Project& written = catalog.projects.at(own->name);
    const auto groups = [&](const Resources& limits) {
      return GroupsOf(layout, written, gpus[own->name], own->quota, limits);
    };
    if (!families.children.contains(own->name)) {
      compiled.queues.push_back(ProjectQueue(*own, own->parent, groups(own->limit), own->weight));
      continue;
    }
    // A parent's limit and weight are those of its whole family, in which its namespace is a
    // member.
    compiled.cohorts[own->name] = {GroupsOf(layout, written, {}, {}, own->limit), own->parent,
                                   own->weight};
    compiled.queues.push_back(ProjectQueue(*own, own->name, groups({}), 1));
  }
  compiled.queues.push_back(ProjectQueue({}, "", GroupsOf(layout, {}, {}, {}, {}), 1));
  return compiled;
}

}  // namespace amvgpu
