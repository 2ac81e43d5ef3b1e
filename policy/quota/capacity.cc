#include "policy/quota/capacity.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

std::int64_t UsableShare(const Host& host, const Card& card) {
  return host.state == NodeState::kReady && card.healthy && !Contains(host.cards.cordoned, card.id)
             ? kWholeCard / card.parts
             : 0;
}

}  // namespace

Capacity SurveyCapacity(const Book& book) {
  Capacity capacity;
  Room room;
  for (const auto& host : book.hosts()) {
    const bool ready = host->state == NodeState::kReady;
    for (size_t i = 0; ready && i < room.amounts.size(); ++i)
      room.amounts[i] = std::min(room.amounts[i] + host->room.amounts[i], kBoundless);
    for (const Card& card : host->cards.cards) {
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
  for (size_t i = 0; i < room.amounts.size(); ++i)
    capacity.resources[Room::kNames[i]] = room.amounts[i];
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

std::vector<std::string> Shortfalls(const Project& project, const Projects& projects,
                                    const Capacity& capacity, const Project* before) {
  std::vector<std::string> shortfalls;
  const auto check = [&](const std::string& field, std::int64_t there_is, const auto& amount_of,
                         const auto& format) {
    if (amount_of(project) <= (before == nullptr ? 0 : amount_of(*before))) return;
    std::int64_t total = 0;
    for (const auto& [name, other] : projects)
      total = std::min(total + amount_of(other), 2 * kBoundless);
    if (total <= there_is || there_is >= kBoundless) return;
    shortfalls.push_back(fmt::format(
        "spec.{}: Ready nodes have {}, and other projects are ensured {}, so {} is too much", field,
        format(there_is), format(total - amount_of(project)), format(amount_of(project))));
  };
  const auto amount_in = [](const Resources& amounts, const std::string& key) {
    const std::int64_t* const amount = Find(amounts, key);
    return amount == nullptr ? 0 : *amount;
  };
  const std::vector<std::string> models = NamedModels(projects);
  std::int64_t cards = 0;
  Resources by_model;
  for (const Capacity::Kind& kind : capacity.kinds) {
    cards += kind.usable;
    by_model[ModelOf(kind.card.type, models)] += kind.usable;
  }
  check("quota.gpus", cards, [](const Project& it) { return it.gpus; }, FormatCards);
  for (const auto& entry : project.models)
    check(
        "models." + entry.first, by_model[entry.first],
        [&](const Project& it) { return amount_in(it.models, entry.first); }, FormatCards);
  for (const auto& entry : project.quota) {
    check(
        "quota." + entry.first, amount_in(capacity.resources, entry.first),
        [&](const Project& it) { return amount_in(it.quota, entry.first); },
        [&](std::int64_t amount) { return FormatAmount(entry.first, amount); });
  }
  return shortfalls;
}

std::map<std::string, std::string> OutOfReach(const Book& book, const Projects& projects,
                                              const std::string& zone_label) {
  std::map<std::pair<std::string, std::string>, std::int64_t> shares;  // by zone and project
  for (const auto& host : book.hosts()) {
    std::int64_t& share = shares[{TagValue(host->labels, zone_label), host->project}];
    for (const Card& card : host->cards.cards) share += UsableShare(*host, card);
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
  if (!project.flaw.empty()) return Invalid("{}", project.flaw);
  const Project before = std::exchange(others[project.name], project);
  for (const auto& [name, other] : others) {
    for (const std::string& node : other.nodes) {
      if (name != project.name && Contains(project.nodes, node) && !Contains(before.nodes, node))
        return Invalid("spec.nodes: {} is assigned to project {}; remove it there first", node,
                       name);
    }
  }
  const std::vector<std::string> shortfalls = Shortfalls(project, others, capacity, &before);
  return shortfalls.empty() ? OkStatus() : Invalid("{}", Join(shortfalls, "; "));
}

}  // namespace amvgpu
