#include "scheduler/quota/capacity.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "model/object_key.h"

namespace amvgpu {
namespace {

// By the field of the spec, GPUs first.
using Amounts = std::vector<std::pair<std::string, std::int64_t>>;

Amounts EnsuredTo(const Project& project) {
  Amounts amounts = {{"quota.gpus", project.gpus}};
  for (const auto& [model, share] : project.models) amounts.emplace_back("models." + model, share);
  for (const auto& [resource, amount] : project.quota)
    amounts.emplace_back("quota." + resource, amount);
  return amounts;
}

struct Supply {
  std::int64_t there_is = 0;
  std::int64_t ensured = 0;  // to all Projects together
};
using Supplies = std::map<std::string, Supply>;  // by the same fields

Supplies SetAgainst(const Projects& projects, const Capacity& capacity) {
  Supplies supplies;
  const std::vector<std::string> models = NamedModels(projects);
  for (const Capacity::Kind& kind : capacity.kinds) {
    supplies["quota.gpus"].there_is += kind.usable;
    supplies["models." + ModelOf(kind.device.type, models)].there_is += kind.usable;
  }
  for (const auto& [resource, amount] : capacity.resources)
    supplies["quota." + resource].there_is = amount;
  const Families families = DivideAmongChildren(projects);
  for (const auto& [name, project] : families.own) {
    for (const auto& [field, amount] : EnsuredTo(project))
      supplies[field].ensured = std::min(supplies[field].ensured + amount, 2 * kBoundless);
  }
  return supplies;
}

// Only for the sums that have risen since `before`, so that a cluster that has shrunk blocks no
// other edit.
std::string DescribeExcess(const Project& project, const Supplies& before,
                           const Supplies& supplies) {
  std::vector<std::string> sentences;
  for (const auto& [field, amount] : EnsuredTo(project)) {
    const Supply* const old = Find(before, field);
    const auto [there_is, ensured] = supplies.at(field);
    if (amount == 0 || (old != nullptr && ensured <= old->ensured) || ensured <= there_is ||
        there_is >= kBoundless)
      continue;
    const std::string resource = field.substr(field.find('.') + 1);
    const bool is_cards = resource == "gpus" || field.starts_with("models.");
    const auto format = [&](std::int64_t it) {
      return is_cards ? FormatCards(it) : FormatAmount(resource, it);
    };
    sentences.push_back(fmt::format(
        "spec.{}: Ready nodes have {}, and other projects are ensured {}, so {} is too much", field,
        format(there_is), format(ensured - amount), format(amount)));
  }
  return Join(sentences, "; ");
}

}  // namespace

std::vector<std::string> NamedModels(const Projects& projects) {
  std::vector<std::string> models;
  for (const auto& [name, project] : projects) {
    for (const auto& [model, share] : project.models) {
      if (!Contains(models, model)) models.push_back(model);
    }
  }
  std::sort(models.begin(), models.end());
  return models;
}

std::string ModelOf(const std::string& type, const std::vector<std::string>& models) {
  const std::string* longest = nullptr;
  for (const std::string& model : models) {
    if (ToLower(type).find(ToLower(model)) != std::string::npos &&
        (longest == nullptr || model.size() > longest->size()))
      longest = &model;
  }
  return longest == nullptr ? kOtherModels : *longest;
}

std::map<std::string, std::string> Shortfalls(const Projects& projects, const Capacity& capacity) {
  const Supplies supplies = SetAgainst(projects, capacity);
  std::map<std::string, std::string> sentences;
  for (const auto& [name, project] : projects) {
    if (std::string excess = DescribeExcess(project, Supplies(), supplies); !excess.empty())
      sentences[name] = std::move(excess);
  }
  return sentences;
}

Status CheckProject(const Project& project, Projects others, const Capacity& capacity) {
  if (!project.validation_error.empty()) return Invalid("{}", project.validation_error);
  const Supplies earlier_supplies = SetAgainst(others, capacity);
  const Families earlier = DivideAmongChildren(others);
  const Project before = std::exchange(others[project.name], project);
  const Families families = DivideAmongChildren(others);
  // Changes are judged one at a time, even if they stand in one file.
  const auto refuse = [&](const std::string& error, bool is_about_siblings) {
    const bool has_sibling = std::ranges::any_of(others, [&](const auto& it) {
      return it.first != project.name && it.second.parent == project.parent;
    });
    return Invalid("{}{}", error,
                   is_about_siblings && has_sibling && !before.name.empty()
                       ? ". To move quota from another project, lower the other first"
                       : "");
  };
  for (const auto& [name, error] : families.errors) {
    if (ValueOf(earlier.errors, name) != error)
      return refuse(error, name == project.parent && !error.starts_with("spec.parent"));
  }
  for (const auto& [name, other] : others) {
    for (const std::string& node : other.nodes) {
      if (name != project.name && Contains(project.nodes, node) && !Contains(before.nodes, node))
        return Invalid("spec.nodes: {} is assigned to project {}; remove it there first", node,
                       name);
    }
  }
  const std::string excess =
      DescribeExcess(project, earlier_supplies, SetAgainst(others, capacity));
  return excess.empty() ? OkStatus() : refuse(excess, project.parent.empty());
}

}  // namespace amvgpu
