#include "console/views/cards.h"

#include "api/names.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/notes.h"
#include "model/card_name.h"

namespace amvgpu::console {
namespace {

struct BookedPod {
  const PodView* pod;
  UsageByDevice usage;
};

using BookedPods = std::vector<BookedPod>;

const CardUse* UseOf(const ClusterView& cluster, const std::string& node, const std::string& id) {
  static const CardUse none;
  const NodeUse* const of_node = Find(cluster.use, node);
  const CardUse* const use = of_node == nullptr ? nullptr : Find(*of_node, id);
  return use == nullptr ? &none : use;
}

// The worst that is true of it, and why.
std::pair<std::string, std::string> StateOf(const NodeView& node, const Device& card,
                                            const CardStatus& status) {
  const Progress& progress = status.progress;
  const std::string change = fmt::format("to {}{}{}", progress.wanted.Text(),
                                         progress.message.empty() ? "" : ": ", progress.message);
  if (node.state > NodeState::kUnschedulable)
    return {"NodeDown", fmt::format("its node is {}", NameOf(node.state))};
  if (!status.health.fault.empty())
    return {status.health.missing ? "Missing" : "Unhealthy", status.health.fault};
  if (card.draining) return {"Switching", change};
  if (!card.healthy) return {"Unhealthy", node.status ? node.status->problem.message : ""};
  if (Contains(node.offer.cordoned, card.id)) return {"Cordoned", ""};
  if (!OffersGpus(node)) return {"NoPlugin", "no plugin answers kubelet"};
  if (node.state == NodeState::kUnschedulable) return {"Cordoned", "with its node"};
  if (!status.health.warning.empty()) return {"Degraded", status.health.warning};
  return {"Ready", progress.phase > Progress::Phase::kApplied ? "not changed " + change : ""};
}

// The annotation serves those who may not read the plugin's metrics.
std::optional<std::int64_t> IdleSecondsOf(const PodView& pod, const CardUse::OfPod* use, Time now) {
  if (use != nullptr)
    return use->containers_with_idle_time == use->containers ? use->idle_seconds : std::nullopt;
  const Time since = ReadTime(json::value(ValueOf(pod.annotations, names::kIdleSince)));
  return since == 0 ? std::nullopt : std::optional(std::max<Time>(now - since, 0) / 1000);
}

// A whole GPU that kubelet has handed out has no booking, but the plugin's metrics name its pod.
void AddHolders(const BookedPods& pods, Time now, DeviceView& seen) {
  SharedBookings shared;
  for (const auto& [pod, usage] : pods) {
    const DeviceUsage* const booked = Find(usage, seen.card.id);
    const CardUse::OfPod* const use = Find(seen.use->pods, pod->name);
    if (booked == nullptr && (use == nullptr || !usage.empty())) continue;
    const DeviceUsage load =
        booked != nullptr ? *booked
                          : DeviceUsage{1, MiB{use->limit.value_or(0)}, Cus{use->cus.value_or(0)}};
    const CardUse::OfPod measured = use == nullptr || pod->node.empty() ? CardUse::OfPod() : *use;
    seen.holders.push_back({pod, load, measured.used, measured,
                            pod->node.empty() ? std::nullopt : IdleSecondsOf(*pod, use, now)});
    if (shared.Counts(*pod)) seen.booked += load;
  }
}

void AddCardsOf(const ClusterView& cluster, const NodeView& node, const BookedPods& pods,
                std::vector<DeviceView>& cards) {
  static const CardStatus unknown;
  for (const Device& card : node.offer.devices) {
    const CardStatus* const found = node.status ? node.status->FindCard(card.address) : nullptr;
    const CardStatus& status = found == nullptr ? unknown : *found;
    auto [state, detail] = StateOf(node, card, status);
    const std::string profile =
        found == nullptr || !cluster.sees_nodes ? card.mode : status.board.modes.current.Text();
    cards.push_back({node.name,
                     ShownNameOf(card, node.offer.devices),
                     card,
                     profile,
                     std::move(state),
                     std::move(detail),
                     {},
                     {},
                     UseOf(cluster, node.name, card.id),
                     status.health.lasting,
                     Contains(node.offer.cordoned, card.id)});
    AddHolders(pods, cluster.now, cards.back());
  }
}

void AddBookedCards(const ClusterView& cluster, const std::string& node, const BookedPods& pods,
                    std::vector<DeviceView>& cards) {
  std::map<std::string, std::string> types;
  for (const auto& [pod, usage] : pods) {
    for (const auto& [role, shares] : pod->allocations) {
      for (const DeviceShare& share : shares) types[share.id] = share.type;
    }
  }
  const NodeView* const reported = Find(cluster.nodes, node);
  for (const auto& [id, type] : types) {
    if (reported != nullptr && FindBy(reported->offer.devices, &Device::id, id) != nullptr)
      continue;
    cards.push_back({.node = node,
                     .name = id,
                     .card = {.id = id, .type = type},
                     .state = "Unknown",
                     .use = UseOf(cluster, node, id)});
    AddHolders(pods, cluster.now, cards.back());
  }
}

// A worse state must not hide a cordon, which outlasts it.
std::string DetailOf(const DeviceView& card) {
  if (!card.is_cordoned || card.state == "Cordoned") return card.detail;
  return card.detail + (card.detail.empty() ? "" : "; ") + "it is also cordoned";
}

json::value IfKnown(std::int64_t size) { return size > 0 ? json::value(size) : json::value(); }

bool Answers(const DeviceView& card, const std::string& search) {
  const auto has = [&](const std::string& text) { return Mentions(ToLower(text), search); };
  return has(card.node) || has(card.name) || has(card.card.id) || has(card.card.type) ||
         FindIf(card.holders, [&](const Holder& it) { return has(it.pod->name.Text()); }) !=
             nullptr;
}

}  // namespace

const char* Holder::State() const {
  if (pod->node.empty()) return "Reserved";
  if (pod->deleting) return "Stopping";
  if (HasStoppedGpuContainer(*pod)) return "Stuck";
  if (pod->phase != "Running") return "Starting";
  constexpr std::int64_t kIdleAfterSeconds = 10;
  // The first samples may be from before its program has started.
  const bool is_new = measured.observed_seconds.value_or(kIdleAfterSeconds) < kIdleAfterSeconds;
  return (used_mib == 0 && !is_new) || idle_seconds >= kIdleAfterSeconds ? "Idle" : "Running";
}

std::vector<DeviceView> ListCards(const ClusterView& cluster) {
  std::map<std::string, BookedPods> pods;  // by node
  for (const auto& [name, pod] : cluster.pods) {
    if (!pod.card_node.empty() && (!pod.allocations.empty() || AsksForGpus(pod)))
      pods[pod.card_node].push_back({&pod, UsageOf(cluster, pod)});
  }
  std::vector<DeviceView> cards;
  for (const auto& [name, node] : cluster.nodes) AddCardsOf(cluster, node, pods[name], cards);
  if (cluster.sees_nodes) return cards;
  for (const auto& [node, own] : pods) AddBookedCards(cluster, node, own, cards);
  return cards;
}

std::vector<const PodView*> PodsOnCards(const ClusterView& cluster, const std::string& node,
                                        const std::vector<std::string>& cards) {
  std::vector<const PodView*> pods;
  for (const DeviceView& card : ListCards(cluster)) {
    if (card.node != node || !IsListed(card.card, cards)) continue;
    for (const Holder& holder : card.holders) {
      if (!holder.pod->node.empty() && !Contains(pods, holder.pod)) pods.push_back(holder.pod);
    }
  }
  return pods;
}

bool SeesAllHolders(const ClusterView& cluster, const NodeView& node) {
  return cluster.sees_all() &&
         (!node.status || node.status->mode == "coordinator" || cluster.use.contains(node.name));
}

json::object ToJson(const DeviceView& card, const Holder& holder) {
  const json::value masks =
      ParseJson(ValueOf(holder.pod->annotations, names::kAllocatedCus)).value_or(json::value());
  return {
      {"namespace", holder.pod->name.ns},
      {"pod", holder.pod->name.name},
      {"node", card.node},
      {"card", card.name},
      {"state", holder.State()},
      {"memoryMiB", holder.load.memory.count},
      {"usedMiB", OrNull(holder.used_mib)},
      {"burstMiB", holder.measured.burst.value_or(0)},
      {"peakMiB", OrNull(holder.measured.peak)},
      {"busyCus", OrNull(holder.measured.busy_cus)},
      {"idleSeconds", OrNull(holder.idle_seconds)},
      {"cus", holder.load.cus.count},
      {"cuMask", AsString(At(masks, {card.card.id}))},
      {"enforcedBy", ToJsonArray(SplitList(ValueOf(holder.pod->annotations, names::kEnforcedBy)))}};
}

json::object ToJson(const DeviceView& card, const std::string& only_namespace) {
  json::array holders;
  for (const Holder& holder : card.holders) {
    if (only_namespace.empty() || holder.pod->name.ns == only_namespace)
      holders.push_back(ToJson(card, holder));
  }
  return {{"node", card.node},
          {"name", card.name},
          {"id", card.card.id},
          {"address", card.card.address},
          {"type", card.card.type},
          {"profile", card.profile},
          {"state", card.state},
          {"detail", DetailOf(card)},
          {"fix", card.has_lasting_fault ? fmt::format("kubectl amvgpu clear-fault {} {}",
                                                       card.node, card.card.address)
                                         : ""},
          {"memoryMiB", IfKnown(card.card.memory.count)},
          {"bookedMiB", card.booked.memory.count},
          {"usedMiB", OrNull(card.use->used)},
          {"outsideMiB", OrNull(card.use->outside)},
          {"cus", IfKnown(card.card.cus.count)},
          {"bookedCus", card.booked.cus.count},
          {"busyPercent", OrNull(card.use->busy_percent)},
          {"slots", IfKnown(card.card.slots)},
          {"bookedSlots", card.booked.slots},
          {"celsius", OrNull(card.use->celsius)},
          {"watts", OrNull(card.use->watts)},
          {"holders", std::move(holders)}};
}

json::value GpusView(const ClusterView& cluster, const CardFilter& filter) {
  json::array items;
  for (const DeviceView& card : ListCards(cluster)) {
    if (!filter.node.empty() && card.node != filter.node) continue;
    json::object item = ToJson(card, filter.ns);
    if (filter.ns.empty() || !AsArray(item["holders"]).empty()) items.push_back(std::move(item));
  }
  return json::object{{"cards", std::move(items)}, {"notes", NotesOn(cluster)}};
}

json::value NodesView(const ClusterView& cluster, const Paging& paging, bool only_trouble) {
  const std::string search = ToLower(Trim(paging.search));
  const std::vector<DeviceView> cards = ListCards(cluster);
  std::map<std::string, std::vector<const DeviceView*>> by_node;
  for (const DeviceView& card : cards) by_node[card.node].push_back(&card);

  json::array items;
  size_t matches = 0;
  for (const auto& [name, own] : by_node) {
    if (FindIf(own, [&](const DeviceView* it) { return Answers(*it, search); }) == nullptr)
      continue;
    if (only_trouble &&
        FindIf(own, [](const DeviceView* it) { return it->state != "Ready"; }) == nullptr)
      continue;
    if (!paging.Shows(matches++)) continue;
    json::array drawn;
    for (const DeviceView* card : own) drawn.push_back(ToJson(*card));
    const NodeView* const node = Find(cluster.nodes, name);
    items.push_back(json::object{{"name", name},
                                 {"state", node == nullptr ? "" : NameOf(node->state)},
                                 {"cards", std::move(drawn)}});
  }
  return json::object{{"nodes", std::move(items)},
                      {"seesAll", cluster.sees_all()},
                      {"matches", matches},
                      {"notes", NotesOn(cluster)}};
}

}  // namespace amvgpu::console
