#include "console/views/explain.h"

#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/cards.h"
#include "console/views/remedies.h"

namespace amvgpu::console {
namespace {

struct Answer {
  std::string state;
  std::string text;
  std::vector<Fix> fixes;
  std::vector<std::string> details;
  std::vector<PodName> holders;
};

std::string LastEvent(const ExplainInputs& inputs, std::string_view reason) {
  std::string message;
  for (const EventView& event : inputs.events) {
    if (event.reason == reason) message = event.message;
  }
  return message;
}

Fix Doctor(std::string what, const std::string& node = "") {
  return {std::move(what), "kubectl amvgpu doctor" + (node.empty() ? "" : " --node " + node)};
}

// The coordinator's reasons that have nothing to do with room.
std::optional<Answer> ExplainRule(const PodView& pod) {
  struct Rule {
    const char* reason;
    const char* text;
    const char* fix;
  };
  static constexpr std::array kRules = {
      Rule{reasons::kWaitingForVictims,
           "Room is held for it, and the pods that it pre-empts are still stopping.",
           "Wait for their grace period."},
      Rule{reasons::kExceedsMaxQuota, "It asks for more than its queue can ever give.",
           "Ask for less, or raise the ClusterQueue's quota."},
      Rule{reasons::kNoMatchingFlavor, "No flavor of its queue suits it.",
           "Change its nodeSelector or tolerations, or add a flavor to the ClusterQueue."},
      Rule{reasons::kWaitingForGroup,
           "It starts together with other pods, which do not all exist yet.",
           "Create the rest of its group, or look at its owner's events."},
      Rule{reasons::kBackingOff,
           "It was evicted repeatedly or its group failed to start, so it rests for a while.",
           "Wait. It is tried again by itself."},
      Rule{reasons::kSuspended, "Its queue is stopped, or the rest of its job is being stopped.",
           "If it is the queue, set its stopPolicy to None."},
      Rule{reasons::kMisconfigured, "It cannot be placed as it is set up.",
           "Mend what is named above."}};
  const Rule* const rule = FindBy(kRules, &Rule::reason, pod.condition.reason);
  if (rule == nullptr) return std::nullopt;
  return Answer{"Waiting", rule->text, {{rule->fix}}, {pod.condition.message}};
}

Answer ExplainSilence(const ClusterView& cluster, const PodView& pod) {
  if (!pod.gated && pod.scheduler != SettingsOf(cluster).scheduler_name)
    return {"Waiting",
            fmt::format("Its scheduler, {}, has not looked at it yet.", pod.scheduler),
            {{"Check that a scheduler of this name runs."}}};
  const bool none_is_ready =
      cluster.sees_all() && FindIf(OwnPods(cluster, "coordinator"),
                                   [](const PodView* it) { return it->ready; }) == nullptr;
  return {"Waiting",
          none_is_ready ? "No coordinator is ready to place it."
                        : "The coordinator has not decided on it yet.",
          {Doctor("If this lasts, check the installation.")}};
}

const char* Headline(const PodView& pod, const Remedies& remedies) {
  const std::string& reason = pod.condition.reason;
  if (reason == reasons::kWaitingForQuota)
    return "Its quota is used up, and there is nothing idle to borrow.";
  if (reason == reasons::kWaitingForCard || !remedies.holders.empty())
    return "Other pods hold the room that it needs.";
  return reason == reasons::kNoCardFits || remedies.is_hopeless
             ? "No node that it may use could take it, even an empty one."
             : "No node has room for it.";
}

Answer ExplainNoRoom(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod) {
  const Remedies remedies =
      cluster.sees_all() ? FindRemedies(cluster, pod, inputs.owners) : Remedies();
  const bool coordinator_spoke =
      !pod.condition.message.empty() && pod.condition.reason != reasons::kAdmitted;
  Answer answer{"Waiting",
                Headline(pod, remedies),
                remedies.fixes,
                {coordinator_spoke ? pod.condition.message : pod.scheduler_says,
                 LastEvent(inputs, "FilteringFailed")},
                remedies.holders};
  if (!remedies.obstacle.empty())
    answer.text = fmt::format("It would fit, but {}.", remedies.obstacle);
  if (!remedies.holders.empty())
    answer.fixes.push_back({remedies.holders.size() == 1
                                ? "Wait for the pod that holds the room, or end it."
                                : "Wait for the pods that hold the room, or end them."});

  const auto has_cards = [](const auto& entry) { return !entry.second.offer.devices.empty(); };
  // Without the whole picture, only the messages tell.
  const bool is_ruled_out =
      !pod.scheduler_says.empty() &&
      (cluster.sees_all() ? remedies.fits_now && pod.condition.reason != reasons::kWaitingForQuota
                          : !coordinator_spoke && !Mentions(pod.scheduler_says, "Insufficient"));
  if (is_ruled_out) {
    answer.text = "There may be room for it, but kube-scheduler rules the nodes out.";
    answer.details = {pod.scheduler_says};
    answer.fixes = {
        {"Mend what kube-scheduler names, such as a volume, a port or a pod affinity."}};
  } else if (!cluster.sees_all()) {
    answer.fixes.push_back(
        {"Ask for no more than is free, or wait. An administrator's `explain` also shows who holds "
         "the room."});
  } else if (AsksForGpus(pod) && FindIf(cluster.nodes, has_cards) == nullptr) {
    answer.text = "No node offers an AMD GPU.";
    answer.fixes = {Doctor("Find out why no plugin has registered a card.")};
  } else if (remedies.fits_now && pod.condition.reason == reasons::kWaitingForQuota) {
    answer.text = "There is room for it, but its quota does not allow it.";
    answer.fixes = {
        {"Raise the quota that is named above, or end another workload that it counts."}};
  } else if (remedies.fits_now) {
    answer.text = "There is room for it now, unless a workload that is ahead of it takes that.";
    answer.fixes = {Doctor("If it does not start within a minute, check the installation.")};
  } else if (answer.fixes.empty()) {
    answer.fixes = {{"No single change makes it fit. Compare what it asks for with the cards.",
                     "kubectl amvgpu gpus"}};
  }
  return answer;
}

bool IsUnderHami(const ClusterView& cluster) {
  return FindIf(cluster.nodes, [](const auto& entry) {
           return entry.second.status && entry.second.status->mode == "hami";
         }) != nullptr;
}

bool HasLimit(const PodView& pod, const char* name) {
  return FindIf(pod.containers, [&](const Container& it) { return it.limits.contains(name); }) !=
         nullptr;
}

// Pods that are with a scheduler that cannot place them.
std::optional<Answer> ExplainWrongScheduler(const ClusterView& cluster, const PodView& pod) {
  const Settings settings = SettingsOf(cluster);
  const bool lacks_slices = Mentions(pod.scheduler_says, "Insufficient amd.com/gpumem") ||
                            Mentions(pod.scheduler_says, "Insufficient amd.com/gpucores");
  if (IsUnderHami(cluster) && HasLimit(pod, names::kGpuMemoryPercent))
    return Answer{"Waiting",
                  fmt::format("HAMi's scheduler does not know {}.", names::kGpuMemoryPercent),
                  {{fmt::format("Give {} in MiB in its place.", names::kGpuMemory)}},
                  {pod.scheduler_says}};
  if (lacks_slices)
    return Answer{
        "Waiting",
        "It asks for a slice, but has gone to a scheduler that knows only whole GPUs.",
        {{fmt::format("Create it again. If the webhook skips it, set schedulerName: {}. In "
                      "exclusive mode, ask "
                      "for amd.com/gpu alone.",
                      IsUnderHami(cluster) ? "hami-scheduler" : settings.scheduler_name)}},
        {pod.scheduler_says}};
  if (!OwnPods(cluster, "coordinator").empty() && IsStranded(pod, settings))
    return Answer{"Waiting",
                  fmt::format("It waits for {}, but scheduler {} books the GPUs now.",
                              pod.scheduler, settings.scheduler_name),
                  {{"Delete it, and create it again if no controller does. The webhook redirects "
                    "only new pods, and none in a namespace that opts out.",
                    fmt::format("kubectl delete pod -n {} {}", pod.name.ns, pod.name.name)}}};
  return std::nullopt;
}

Answer ExplainWaiting(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod) {
  if (!pod.other_gates.empty()) {
    const bool is_kueue = pod.other_gates.front().starts_with("kueue.x-k8s.io/");
    return {"Waiting",
            fmt::format("It has a scheduling gate that is not amvgpu's: {}.",
                        Join(pod.other_gates, ", ")),
            {is_kueue ? Fix{"Kueue lifts it once it admits the workload.",
                            "kubectl describe workloads -n " + pod.name.ns}
                      : Fix{"Whoever set the gate must lift it."}}};
  }
  if (std::optional<Answer> answer = ExplainWrongScheduler(cluster, pod)) return *std::move(answer);
  if (std::optional<Answer> answer = ExplainRule(pod)) return *std::move(answer);
  if (pod.scheduler_says.empty() && pod.condition.reason == reasons::kAdmitted)
    return {"Starting", "It is admitted, and is about to be bound to a node."};
  if (pod.scheduler_says.empty() && pod.condition.reason.empty())
    return ExplainSilence(cluster, pod);
  return ExplainNoRoom(cluster, inputs, pod);
}

Answer ExplainRefusal(const std::string& refusal) {
  const bool is_of_booking =
      HasReason(refusal, reasons::kInvalidBooking) || HasReason(refusal, reasons::kNotBooked);
  return {
      "Failed",
      is_of_booking ? "The node's plugin refused its booking." : "The node's plugin refused it.",
      {{is_of_booking ? "Create it again, without nodeName and without booking annotations."
                      : "Change what the message names, and create it again."}},
      {refusal}};
}

Answer ExplainFailure(const ExplainInputs& inputs, const PodView& pod) {
  if (const std::string refusal = LastEvent(inputs, "GPUAllocationRefused"); !refusal.empty())
    return ExplainRefusal(refusal);
  if (pod.reason == "UnexpectedAdmissionError" || pod.reason.starts_with("OutOfamd.com"))
    return {
        "Failed",
        fmt::format("kubelet on {} could not give it a GPU as it arrived, and never tries again.",
                    pod.node),
        {{"Create it again."}, Doctor("If it happens again, check that node's plugin.", pod.node)},
        {pod.message}};
  return {"Failed",
          pod.reason.empty() ? "A container has failed."
                             : fmt::format("It has failed: {}.", pod.reason),
          {{"Read its log.", fmt::format("kubectl logs -n {} {}", pod.name.ns, pod.name.name)}},
          {pod.message}};
}

Answer ExplainStart(const ClusterView& cluster, const PodView& pod, const std::string& last_said) {
  const NodeView* const node = Find(cluster.nodes, pod.node);
  if (HasReason(last_said, reasons::kPodRefused)) return ExplainRefusal(last_said);
  if (HasReason(last_said, reasons::kNoRoomYet))
    return {"Starting",
            "An earlier holder of its card is still stopping.",
            {{"Wait. kubelet starts it once that pod is gone."}}};
  if (HasReason(last_said, reasons::kRenumbered) || HasReason(last_said, reasons::kGrantLost))
    return {
        "Failed",
        "Its node can no longer give it the card that it was granted.",
        {{"Delete it.", fmt::format("kubectl delete pod -n {} {}", pod.name.ns, pod.name.name)}}};
  if (node != nullptr && AsksForGpus(pod) && !OffersGpus(*node))
    return {"Starting",
            fmt::format("No plugin answers on {}, so its containers cannot start.", pod.node),
            {Doctor("Get that plugin running.", pod.node)}};
  if (pod.troubles.empty()) return {"Starting", fmt::format("It is starting on {}.", pod.node)};
  return {"Failed",
          fmt::format("It has its place on {}, but container {} does not run.", pod.node,
                      pod.troubles.front().container),
          {{"Read its events and its log.",
            fmt::format("kubectl describe pod -n {} {}", pod.name.ns, pod.name.name)}}};
}

std::string DescribeLayers(const PodView& pod) {
  const std::map<std::string, const char*> meanings = {
      {"hook", "the hook (memory and CUs, inside the process)"},
      {"dmem", "the dmem cgroup (memory, in the kernel)"},
      {"watch", "the watch (it reports overuse)"}};
  std::vector<std::string> layers;
  for (const std::string& layer : SplitList(ValueOf(pod.annotations, names::kEnforcedBy)))
    layers.push_back(meanings.contains(layer) ? meanings.at(layer) : layer);
  return layers.empty() ? "" : fmt::format("Its limits are held by: {}.", Join(layers, "; "));
}

Answer ExplainRunning(const PodView& pod) {
  // Only our webhook adds the count that a size implies.
  if (!AsksForGpus(pod) && (HasLimit(pod, names::kGpuMemory) || HasLimit(pod, names::kGpuCores)))
    return {"Running",
            fmt::format("It runs on {} with no GPU, because it gives a size but no {}.", pod.node,
                        names::kGpu),
            {{fmt::format("Add {}: 1 to its limits.", names::kGpu)}}};
  return {"Running", fmt::format("It runs on {}.", pod.node), {}, {DescribeLayers(pod)}};
}

Answer ExplainPlaced(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod) {
  if (const NodeView* const node = Find(cluster.nodes, pod.node);
      node != nullptr && node->state > NodeState::kUnschedulable && !pod.finished())
    return {"Unknown",
            fmt::format("Its node {} is {}, so nobody can tell whether it runs.", pod.node,
                        NameOf(node->state)),
            {{"Bring the node back.", "kubectl describe node " + pod.node}}};
  std::string newest;
  std::map<std::string, std::string> warnings;  // the last of each reason
  for (const EventView& event : inputs.events) {
    if (event.is_warning &&
        !Contains(std::array{"FailedScheduling", "FilteringFailed", "GPUAllocationRefused",
                             "UnexpectedAdmissionError"},
                  event.reason))
      newest = warnings[event.reason] = event.message;
  }
  std::vector<std::string> said;
  said.reserve(pod.troubles.size() + warnings.size());
  for (const PodView::Trouble& trouble : pod.troubles)
    said.push_back(
        fmt::format("Container {}: {}: {}", trouble.container, trouble.reason, trouble.message));
  for (const auto& [reason, message] : warnings)
    said.push_back(fmt::format("{}: {}", reason, message));

  Answer answer = pod.phase == "Failed" ? ExplainFailure(inputs, pod)
                  : pod.phase == "Running" && pod.troubles.empty()
                      ? ExplainRunning(pod)
                      : ExplainStart(cluster, pod,
                                     pod.troubles.empty() ? newest : pod.troubles.front().message);
  answer.details.insert(answer.details.end(), said.begin(), said.end());
  return answer;
}

StatusOr<Answer> ExplainAbsence(const ExplainInputs& inputs) {
  if (const std::string refusal = LastEvent(inputs, "FailedCreate"); !refusal.empty())
    return Answer{"Refused",
                  "Its pods are refused as they are created.",
                  {{"Mend the pod template as the message says."}},
                  {refusal}};
  if (const std::string why = LastEvent(inputs, "Preempted"); !why.empty())
    return Answer{"Preempted",
                  inputs.subject.kind == "Pod"
                      ? "It was pre-empted, and is gone."
                      : "It was pre-empted. Its pods come back and wait for room.",
                  {},
                  {why}};
  if (const json::value* const owner = Find(inputs.owners, inputs.subject.kind))
    return HasEnded(*owner)      ? Answer{"Finished", "It has ended."}
           : IsSuspended(*owner) ? Answer{"Waiting",
                                          "It is suspended, so it has no pods.",
                                          {{"Resume it, or wait for its queue to do so."}}}
                                 : Answer{"Waiting", "It has no pods."};
  return Error(StatusCode::kNotFound, "namespace {} has no {} {}; -n names another namespace",
               inputs.subject.ns, ToLower(inputs.subject.kind), Quote(inputs.subject.name));
}

StatusOr<Answer> Explain(const ClusterView& cluster, const ExplainInputs& inputs) {
  if (!inputs.pod) return ExplainAbsence(inputs);
  const PodView& pod = *inputs.pod;
  if (pod.phase == "Succeeded") return Answer{"Finished", "It has finished, and holds no card."};
  if (const std::string why = LastEvent(inputs, "Preempted");
      pod.deleting || (pod.finished() && !why.empty()))
    return why.empty() ? Answer{"Stopping", "It is being deleted."}
                       : Answer{"Preempted", "It was pre-empted.", {}, {why}};
  return pod.node.empty() && !pod.finished() ? ExplainWaiting(cluster, inputs, pod)
                                             : ExplainPlaced(cluster, inputs, pod);
}

}  // namespace

const PodView* PodToExplain(const ClusterView& cluster, const std::vector<ObjectKey>& owners) {
  const auto urgency = [](const PodView& pod) {
    return std::tuple(!pod.finished() && !pod.deleting, pod.node.empty(), !pod.troubles.empty(),
                      pod.created);
  };
  const PodView* chosen = nullptr;
  for (const auto& [name, pod] : cluster.pods) {
    if (!Contains(owners, ObjectKey{pod.owner.owner.kind, name.ns, pod.owner.owner.name})) continue;
    if (chosen == nullptr || urgency(pod) > urgency(*chosen)) chosen = &pod;
  }
  return chosen;
}

StatusOr<json::value> ExplainView(const ClusterView& cluster, const ExplainInputs& inputs) {
  ASSIGN_OR_RETURN(Answer answer, Explain(cluster, inputs));
  json::array slices;
  json::array holders;
  std::vector<PodName> without_cards = answer.holders;
  for (const DeviceView& card : ListCards(cluster)) {
    for (const Holder& holder : card.holders) {
      if (Contains(answer.holders, holder.pod->name)) holders.push_back(ToJson(card, holder));
      std::erase(without_cards, holder.pod->name);
      if (!inputs.pod || holder.pod->uid != inputs.pod->uid) continue;
      slices.push_back(ToJson(card, holder));
      if (card.state == "Unhealthy" || card.state == "Missing")
        answer.text += fmt::format(" Its card {} is unhealthy: {}.", card.name, card.detail);
    }
  }
  for (const PodName& pod : without_cards)
    holders.push_back(json::object{
        {"namespace", pod.ns}, {"pod", pod.name}, {"node", cluster.pods.at(pod).card_node}});
  json::array fixes;
  for (const Fix& fix : answer.fixes)
    fixes.push_back(json::object{{"what", fix.what}, {"command", fix.command}});
  std::erase(answer.details, "");
  return json::value(
      json::object{{"namespace", inputs.subject.ns},
                   {"name", inputs.pod ? inputs.pod->name.name : inputs.subject.name},
                   {"state", answer.state},
                   {"answer", answer.text},
                   {"details", ToJsonArray(answer.details)},
                   {"slices", std::move(slices)},
                   {"holders", std::move(holders)},
                   {"fixes", std::move(fixes)}});
}

}  // namespace amvgpu::console
