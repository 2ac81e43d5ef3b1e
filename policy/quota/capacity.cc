#include "policy/quota/capacity.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

std::int64_t UsableShare(const NodeInfo& host, const Device& card) {
  return host.state == NodeState::kReady && card.healthy && !Contains(host.cards.cordoned, card.id)
             ? kWholeCard / card.parts
             : 0;
}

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
using Ledger = std::map<std::string, Supply>;  // by the same fields

Ledger SetAgainst(const Projects& projects, const Capacity& capacity) {
  Ledger ledger;
  const std::vector<std::string> models = NamedModels(projects);
  for (const Capacity::Kind& kind : capacity.kinds) {
    ledger["quota.gpus"].there_is += kind.usable;
    ledger["models." + ModelOf(kind.card.type, models)].there_is += kind.usable;
  }
  for (const auto& [resource, amount] : capacity.resources)
    ledger["quota." + resource].there_is = amount;
  for (const auto& [name, project] : projects) {
    for (const auto& [field, amount] : EnsuredTo(project))
      ledger[field].ensured = std::min(ledger[field].ensured + amount, 2 * kBoundless);
  }
  return ledger;
}

// Only for what it has raised since `before`, so that a cluster that has shrunk blocks no other
// edit.
std::string DescribeExcess(const Project& project, const Project& before, const Ledger& ledger) {
  const Amounts earlier = EnsuredTo(before);
  std::vector<std::string> sentences;
  for (const auto& [field, amount] : EnsuredTo(project)) {
    const auto* const old = FindBy(earlier, &Amounts::value_type::first, field);
    const auto [there_is, ensured] = ledger.at(field);
    if (amount <= (old == nullptr ? 0 : old->second) || ensured <= there_is ||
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

Capacity SurveyCapacity(const Book& book) {
  Capacity capacity;
  ResourceList resources;
  for (const auto& host : book.hosts()) {
    const bool ready = host->state == NodeState::kReady;
    for (size_t i = 0; ready && i < resources.amounts.size(); ++i)
      resources.amounts[i] =
          std::min(resources.amounts[i] + host->resources.amounts[i], kBoundless);
    for (const Device& card : host->cards.devices) {
      auto kind =
          std::find_if(capacity.kinds.begin(), capacity.kinds.end(),
                       [&](const Capacity::Kind& known) { return AreAlike(known.card, card); });
      if (kind == capacity.kinds.end()) kind = capacity.kinds.insert(kind, {card});
      kind->share += kWholeCard / card.parts;
      kind->usable += UsableShare(*host, card);
    }
  }
  std::stable_sort(capacity.kinds.begin(), capacity.kinds.end(),
                   [](const Capacity::Kind& a, const Capacity::Kind& b) {
                     return a.card.memory > b.card.memory;
                   });
  for (size_t i = 0; i < resources.amounts.size(); ++i)
    capacity.resources[ResourceList::kNames[i]] = resources.amounts[i];
  return capacity;
}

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
  const Ledger ledger = SetAgainst(projects, capacity);
  std::map<std::string, std::string> sentences;
  for (const auto& [name, project] : projects) {
    if (std::string excess = DescribeExcess(project, Project(), ledger); !excess.empty())
      sentences[name] = std::move(excess);
  }
  return sentences;
}

std::map<std::string, std::string> OutOfReach(const Book& book, const Projects& projects,
                                              const std::string& zone_label) {
  std::map<std::pair<std::string, std::string>, std::int64_t> shares;  // by zone and project
  for (const auto& host : book.hosts()) {
    std::int64_t& share = shares[{ValueOf(host->labels, zone_label), host->project}];
    for (const Device& card : host->cards.devices) share += UsableShare(*host, card);
  }
  std::map<std::string, std::string> sentences;
  for (const auto& [name, project] : projects) {
    std::int64_t reach = 0;
    for (const auto& [place, share] : shares) {
      if ((project.zones.empty() || Contains(project.zones, place.first)) &&
          (place.second.empty() || place.second == name))
        reach += share;
    }
    if (reach < project.gpus)
      sentences[name] = fmt::format("spec.quota.gpus: the Ready nodes that it may use have {}",
                                    FormatCards(reach));
  }
  return sentences;
}

Status CheckProject(const Project& project, Projects others, const Capacity& capacity) {
  if (!project.validation_error.empty()) return Invalid("{}", project.validation_error);
  const Project before = std::exchange(others[project.name], project);
  for (const auto& [name, other] : others) {
    for (const std::string& node : other.nodes) {
      if (name != project.name && Contains(project.nodes, node) && !Contains(before.nodes, node))
        return Invalid("spec.nodes: {} is assigned to project {}; remove it there first", node,
                       name);
    }
  }
  const std::string excess = DescribeExcess(project, before, SetAgainst(others, capacity));
  return excess.empty() ? OkStatus() : Invalid("{}", excess);
}

}  // namespace amvgpu
