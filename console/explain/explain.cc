#include "console/explain/explain.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/explain/answer.h"
#include "console/views/cards.h"
#include "console/views/owners.h"

namespace amvgpu::console {
namespace {

// Unless it has been started again and pre-empted since.
std::optional<Answer> ExplainTimeLimit(const ExplainInputs& inputs) {
  const EventView* last = nullptr;
  for (const EventView& event : inputs.events) {
    if (event.reason == reasons::kTimeLimitExceeded || event.reason == reasons::kPreempted)
      last = &event;
  }
  if (last == nullptr || last->reason == reasons::kPreempted) return std::nullopt;
  return Answer{"Stopped",
                fmt::format("It was stopped, because it ran longer than its label {} allows.",
                            names::kTimeLimit),
                {{"Create it again with a higher value of that label, or without the label."}},
                {last->message}};
}

// Unless it has been pre-empted since.
std::optional<Answer> ExplainEviction(const ExplainInputs& inputs) {
  const StringMap texts = {
      {reasons::kEvictedForFault,
       "It was evicted, because a pod could not start on its card. Its controller makes new pods."},
      {reasons::kEvictedForBurst,
       "It was evicted, because it did not give back the memory that it had burst into."},
      {reasons::kMoved, "It was evicted, so that its replacement runs on another card."}};
  const EventView* last = nullptr;
  for (const EventView& event : inputs.events) {
    if (texts.contains(event.reason) || event.reason == reasons::kPreempted) last = &event;
  }
  if (last == nullptr || last->reason == reasons::kPreempted) return std::nullopt;
  return Answer{"Evicted", texts.at(last->reason), {}, {last->message}};
}

Answer ExplainSuspension(const ClusterView& cluster, const ExplainInputs& inputs) {
  const bool is_queued = FindIf(inputs.owners, [](const auto& it) {
                           return ReadWorkloadOptions(it.second).managed_by_kueue;
                         }) != nullptr;
  if (is_queued && !SettingsOf(cluster).serves_kueue)
    return ExplainKueue(inputs, "stays suspended");
  const std::string& kind = inputs.subject.kind;
  if (is_queued || ReadOwner(kind, inputs.owners.at(kind)).suspended_by_us)
    return {"Waiting",
            "It is suspended, so it has no pods. The coordinator starts it when its turn comes.",
            {{"If this lasts, read its events.",
              fmt::format("kubectl describe {} -n {} {}", ToLower(kind), inputs.subject.ns,
                          inputs.subject.name)}}};
  return {"Waiting",
          "It is suspended, so it has no pods.",
          {{"Resume it by setting its field suspend to false."}}};
}

StatusOr<Answer> ExplainAbsence(const ClusterView& cluster, const ExplainInputs& inputs) {
  if (inputs.subject.kind == "Pod" || IsSuspendedOwner(inputs)) {
    if (std::optional<Answer> answer = ExplainTimeLimit(inputs)) return *std::move(answer);
  }
  const json::value* const subject = Find(inputs.owners, inputs.subject.kind);
  if (inputs.subject.kind == "Pod" ||
      (subject != nullptr && ReadOwner(inputs.subject.kind, *subject).suspended_by_us)) {
    if (std::optional<Answer> answer = ExplainEviction(inputs)) return *std::move(answer);
  }
  if (!inputs.kueue_workload.is_null()) return ExplainKueue(inputs, "stays suspended");
  std::string refusal = RefusalOf(cluster, inputs.subject);
  if (refusal.empty()) refusal = LastEvent(inputs, "FailedCreate");
  if (!refusal.empty())
    return Answer{"Refused",
                  "Its pods are refused as they are created.",
                  {{"Correct the cause that is given above. It is usually in the pod template, or "
                    "a ResourceQuota."}},
                  {refusal}};
  if (const std::string why = LastEvent(inputs, reasons::kPreempted); !why.empty())
    return Answer{"Preempted",
                  inputs.subject.kind == "Pod"
                      ? "It was pre-empted, and is gone."
                      : "It was pre-empted. Its pods come back and wait for room.",
                  {},
                  {why}};
  if (subject != nullptr)
    return HasEnded(*subject)      ? Answer{"Finished", "It has ended."}
           : IsSuspended(*subject) ? ExplainSuspension(cluster, inputs)
                                   : Answer{"Waiting", "It has no pods."};
  for (const auto& [key, owner] : cluster.owners) {
    if (inputs.subject.kind == "Pod" && key.ns == inputs.subject.ns &&
        key.name == inputs.subject.name)
      return Error(StatusCode::kNotFound, "namespace {} has no pod {}; did you mean {}/{}?", key.ns,
                   Quote(key.name), ToLower(key.kind), key.name);
  }
  return Error(StatusCode::kNotFound, "namespace {} has no {} {}; -n names another namespace",
               inputs.subject.ns, ToLower(inputs.subject.kind), Quote(inputs.subject.name));
}

// Null if there is none below it.
const PodView* PodToExplain(const ClusterView& cluster, const ObjectKey& owner) {
  const auto urgency = [](const PodView& pod) {
    // Of those that wait, the oldest is the next to get room.
    const bool is_live = !pod.finished() && !pod.deleting;
    return std::tuple(is_live, pod.node.empty(), !pod.troubles.empty(),
                      is_live && pod.node.empty() ? -pod.created : pod.created);
  };
  const PodView* chosen = nullptr;
  for (const auto& [name, pod] : cluster.pods) {
    if (name.ns != owner.ns || !Contains(ChainOf(cluster, pod), owner)) continue;
    if (chosen == nullptr || urgency(pod) > urgency(*chosen)) chosen = &pod;
  }
  return chosen;
}

}  // namespace

bool IsSuspendedOwner(const ExplainInputs& inputs) {
  const json::value* const owner = Find(inputs.owners, inputs.subject.kind);
  return owner != nullptr && IsSuspended(*owner) && !HasEnded(*owner);
}

bool HasKueuesGate(const PodView& pod) {
  return FindIf(pod.other_gates,
                [](const std::string& it) { return it.starts_with("kueue.x-k8s.io/"); }) != nullptr;
}

ExplainInputs SubjectOf(const ClusterView& cluster, const ObjectKey& asked) {
  const bool is_known = asked.kind == "Pod" || FindOwnerKind(asked.kind) != nullptr;
  const ObjectKey subject = is_known ? asked : FindTypedOwner(cluster, asked).value_or(asked);
  const PodView* const pod = subject.kind == "Pod"
                                 ? Find(cluster.pods, PodName{subject.ns, subject.name})
                                 : PodToExplain(cluster, subject);
  const bool waits = pod != nullptr && pod->node.empty() && !pod->finished();
  if (subject.kind == "Pod" || waits)
    return {subject, pod == nullptr ? std::nullopt : std::optional(*pod)};
  const std::vector<ObjectKey> family = FamilyOf(cluster, subject);
  for (const ObjectKey& owner : family) {
    if (!RefusalOf(cluster, owner).empty()) return {owner};
  }
  if (pod != nullptr) return {subject, *pod};
  // Of an owner of another kind, we know only what it has made.
  const auto is_followed = [&](const ObjectKey& it) { return cluster.owners.contains(it); };
  const ObjectKey* const below = is_known ? nullptr : FindIf(family, is_followed);
  return {below == nullptr ? subject : *below};
}

StatusOr<Answer> Explain(const ClusterView& cluster, const ExplainInputs& inputs) {
  if (!inputs.pod) return ExplainAbsence(cluster, inputs);
  const PodView& pod = *inputs.pod;
  if (pod.phase == "Succeeded") return Answer{"Finished", "It has finished, and holds no card."};
  if (pod.deleting || pod.finished()) {
    if (std::optional<Answer> answer = ExplainTimeLimit(inputs)) return *std::move(answer);
    if (std::optional<Answer> answer = ExplainEviction(inputs)) return *std::move(answer);
  }
  if (const std::string why = LastEvent(inputs, reasons::kPreempted);
      pod.deleting || (pod.finished() && !why.empty()))
    return why.empty() ? Answer{"Stopping", "It is being deleted."}
                       : Answer{"Preempted", "It was pre-empted.", {}, {why}};
  return pod.node.empty() && !pod.finished() ? ExplainWaiting(cluster, inputs, pod)
                                             : ExplainPlaced(cluster, inputs, pod);
}

json::value ExplainView(const ClusterView& cluster, const ExplainInputs& inputs, Answer answer) {
  json::array slices;
  json::array holders;
  std::vector<PodName> without_cards = answer.holders;
  for (const DeviceView& card : ListCards(cluster)) {
    for (const Holder& holder : card.holders) {
      if (Contains(answer.holders, holder.pod->name)) holders.push_back(ToJson(card, holder));
      std::erase(without_cards, holder.pod->name);
      if (!inputs.pod || holder.pod->uid != inputs.pod->uid) continue;
      slices.push_back(ToJson(card, holder));
      if (answer.names_fault || (card.state != "Unhealthy" && card.state != "Missing")) continue;
      answer.text += fmt::format(" Its card {} is unhealthy: {}.", card.name, card.detail);
      if (answer.state == "Running" && cluster.sees_all() && card.has_lasting_fault)
        answer.fixes.push_back(
            {"A running pod is left on its card. Move the card's pods away.",
             fmt::format("kubectl amvgpu drain {} {}", card.node, card.card.address)});
    }
  }
  for (const PodName& name : without_cards) {
    if (const PodView* const pod = Find(cluster.pods, name))
      holders.push_back(
          json::object{{"namespace", name.ns}, {"pod", name.name}, {"node", pod->card_node}});
  }
  json::array fixes;
  for (const Fix& fix : answer.fixes)
    fixes.push_back(json::object{{"what", fix.what}, {"command", fix.command}});
  std::erase(answer.details, "");
  return json::object{{"namespace", inputs.subject.ns},
                      {"name", inputs.pod ? inputs.pod->name.name : inputs.subject.name},
                      {"state", answer.state},
                      {"answer", answer.text},
                      {"details", ToJsonArray(answer.details)},
                      {"slices", std::move(slices)},
                      {"holders", std::move(holders)},
                      {"fixes", std::move(fixes)}};
}

}  // namespace amvgpu::console
