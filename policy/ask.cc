#include "policy/ask.h"

namespace amvgpu {
namespace {

size_t HashOf(const Ask& ask) {
  size_t hash = 0;
  const auto mix = [&hash](size_t value) { hash = (hash ^ value) * 0x100000001b3; };
  const auto mix_texts = [&](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) mix(std::hash<std::string>()(text));
  };
  for (const auto& [name, amount] : ask.requests) mix(amount);
  for (const auto& [role, request] : ask.demand.containers) {
    mix(request.cards);
    mix(request.memory.value_or(MiB{}).count);
    mix(request.CoreShare().count);
  }
  mix_texts(ask.demand.preferences.use_ids);
  for (const Requirement& requirement : ask.rules.selector) mix_texts(requirement.values);
  for (const Selector& term : ask.rules.affinity) {
    for (const Requirement& requirement : term) mix_texts(requirement.values);
  }
  return hash;
}

// No flaw in a bound pod may free its booking.
Demand ReadWhatIsSound(const Pod& pod) {
  Demand demand;
  for (const Container& container : pod.containers) {
    demand.containers.push_back({container.role, ReadRequest(container).value_or(Request{
                                                     .cards = WantsCards(container) ? 1 : 0})});
  }
  return demand;
}

}  // namespace

Ask ReadAsk(const ClusterPod& pod, const PlacementDefaults& defaults) {
  Ask ask{.slots = SlotsOf(pod),
          .requests = pod.requests,
          .room = RoomOfPod(pod.requests),
          .rules = pod.rules,
          .leanings = pod.leanings};
  if (!ask.wants_cards()) return ask;
  StatusOr<Demand> demand = ReadDemand(pod, defaults);
  ask.flaw = Message(demand.status());
  ask.demand = demand.ok() ? *std::move(demand) : ReadWhatIsSound(pod);
  if (!pod.node.empty()) ask.demand.preferences = {};
  return ask;
}

std::shared_ptr<const Ask> AskPool::Share(Ask ask) {
  const size_t hash = HashOf(ask);
  for (auto [entry, end] = asks_.equal_range(hash); entry != end; ++entry) {
    if (*entry->second == ask) return entry->second;
  }
  return asks_.emplace(hash, std::make_shared<const Ask>(std::move(ask)))->second;
}

void AskPool::ForgetUnused() {
  std::erase_if(asks_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

}  // namespace amvgpu
