#include "scheduler/quota/families.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/collections.h"

namespace amvgpu {
namespace {

std::int64_t SumOf(const Resources& amounts) {
  std::int64_t sum = 0;
  for (const auto& [name, amount] : amounts) sum += amount;
  return sum;
}

// Itself, its parent and so on, each once. It stops at one more than a family may have.
std::vector<const Project*> LineOf(const Project& project, const Projects& projects) {
  std::vector<const Project*> line;
  for (const Project* it = &project;
       it != nullptr && line.size() <= kMaxFamilyDepth && !Contains(line, it);
       it = Find(projects, it->parent))
    line.push_back(it);
  return line;
}

// Empty if its parent may stand.
std::string WhyParentIsInvalid(const Project& project, const Projects& projects) {
  if (project.parent.empty()) return "";
  const std::vector<const Project*> line = LineOf(project, projects);
  if (line.back()->parent == project.name) {
    std::string cycle;
    for (const Project* member : line) cycle += member->name + " > ";
    return fmt::format(
        "spec.parent: the parents form a cycle, {}{}; remove the parent of one of them", cycle,
        project.name);
  }
  if (line.size() <= kMaxFamilyDepth) return "";
  return fmt::format(
      "spec.parent: a family may have at most {} levels, and project {} lies deeper; give it a "
      "parent nearer to the top",
      kMaxFamilyDepth, project.name);
}

class Divider {
 public:
  explicit Divider(const Projects& projects) : families_{projects} {
    for (auto& [name, project] : families_.own) {
      if (std::string error = WhyParentIsInvalid(projects.at(name), projects); !error.empty()) {
        families_.errors[name] = std::move(error);
        project.parent.clear();
      }
      if (!projects.contains(project.parent)) project.parent.clear();
      if (!project.parent.empty()) families_.children[project.parent].push_back(name);
    }
  }

  Families Run() && {
    for (auto& [name, project] : families_.own) {
      if (!project.parent.empty() || !families_.children.contains(name)) continue;
      AddUp(project);
      Divide(project);
    }
    return std::move(families_);
  }

 private:
  std::vector<Project*> ChildrenOf(const Project& parent) {
    std::vector<Project*> children;
    if (const auto* const names = Find(families_.children, parent.name)) {
      for (const std::string& name : *names) children.push_back(&families_.own.at(name));
    }
    return children;
  }

  void Refuse(const Project& parent, const std::string& resource, std::int64_t has,
              std::int64_t given) {
    families_.errors[parent.name] = fmt::format(
        "spec.quota.{}: the children of project {} are ensured {} together, but it has only {}; "
        "raise its quota, or lower theirs",
        resource, parent.name, FormatProjectAmount(resource, given),
        FormatProjectAmount(resource, has));
  }

  // Raises each parent to at least the sum of its children. What a parent leaves unset, it has as
  // much of as they have.
  void AddUp(Project& parent) {
    Project sum;
    for (Project* child : ChildrenOf(parent)) {
      AddUp(*child);
      sum.gpus = std::min(sum.gpus + child->gpus, kBoundless);
      for (const auto& [model, share] : child->models)
        sum.models[model] = std::min(sum.models[model] + share, kBoundless);
      for (const auto& [resource, amount] : child->quota)
        sum.quota[resource] = std::min(sum.quota[resource] + amount, kBoundless);
    }
    for (const auto& [model, share] : sum.models)
      parent.models[model] = std::max(parent.models[model], share);
    sum.gpus = std::max(sum.gpus, SumOf(parent.models));
    if (sum.gpus > parent.gpus)
      Refuse(parent, "gpus", std::exchange(parent.gpus, sum.gpus), sum.gpus);
    for (const auto& [resource, amount] : sum.quota) {
      std::int64_t& own = parent.quota.try_emplace(resource, amount).first->second;
      if (amount > own) Refuse(parent, resource, std::exchange(own, amount), amount);
      if (const std::int64_t* const limit = Find(parent.limit, resource);
          limit != nullptr && amount > *limit)
        families_.errors[parent.name] = fmt::format(
            "spec.limit.{}: the children of project {} are ensured {} together, but its limit is "
            "{}; raise the limit, or lower their quotas",
            resource, parent.name, FormatProjectAmount(resource, amount),
            FormatProjectAmount(resource, *limit));
    }
  }

  // A child's GPUs that name no model are on its parent's models, once the parent has no others.
  void Divide(Project& parent) {
    std::int64_t on_any_model = parent.gpus - SumOf(parent.models);
    const std::vector<Project*> children = ChildrenOf(parent);
    for (const Project* child : children) {
      parent.gpus -= child->gpus;
      for (const auto& [model, share] : child->models) parent.models[model] -= share;
      for (const auto& [resource, amount] : child->quota) parent.quota[resource] -= amount;
    }
    for (Project* child : children) {
      std::int64_t rest = child->gpus - SumOf(child->models);
      const auto take = [&rest](std::int64_t& left) {
        const std::int64_t taken =
            std::clamp<std::int64_t>(left, 0, std::max<std::int64_t>(rest, 0));
        left -= taken;
        rest -= taken;
        return taken;
      };
      take(on_any_model);
      for (auto& [model, left] : parent.models) child->models[model] += take(left);
      Divide(*child);
    }
  }

  Families families_;
};

}  // namespace

Families DivideAmongChildren(const Projects& projects) { return Divider(projects).Run(); }

std::set<std::string> DescendantsOf(const std::string& name, const Projects& projects) {
  std::set<std::string> descendants;
  for (const auto& [other, project] : projects) {
    if (project.parent.empty() || other == name) continue;
    if (Contains(LineOf(project, projects), Find(projects, name))) descendants.insert(other);
  }
  return descendants;
}

}  // namespace amvgpu
