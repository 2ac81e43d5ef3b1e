#include "console/views/explain.h"

#include "api/metadata.h"
#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/cards.h"
#include "console/views/elasticity.h"
#include "console/views/remedies.h"
#include "console/views/save_areas.h"
#include "scheduler/cache/faults.h"

namespace amvgpu::console {
namespace {

struct Answer {
  std::string state;
  std::string text;
  std::vector<Fix> fixes;
  std::vector<std::string> details;
  std::vector<PodName> holders;
  bool names_fault = false;  // of its card, in `text`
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

Fix DeletePod(std::string what, const PodView& pod) {
  return {std::move(what), fmt::format("kubectl delete pod -n {} {}", pod.name.ns, pod.name.name)};
}

Answer ExplainClaimsGate(const ExplainInputs& inputs, const PodView& pod) {
  const EventView* last = nullptr;
  for (const EventView& event : inputs.events) {
    if (event.reason.starts_with("GPUClaim")) last = &event;
  }
  if (last == nullptr)
    return {
        "Waiting",
        fmt::format("It keeps the scheduling gate {} until the coordinator has read its claims.",
                    names::kClaimsGate),
        {Doctor("If this lasts, check the installation.")}};
  if (last->reason == "GPUClaimNotAllocated")
    return {"Waiting",
            "The coordinator cannot allocate one of its claims. It tries again every few seconds.",
            {{"If another pod holds the claim, give this pod a claim of its own.",
              "kubectl get resourceclaims -n " + pod.name.ns}},
            {last->message}};
  if (last->reason == "GPUClaimUnsupported")
    return {"Waiting",
            "One of its claims has a form that amvgpu does not support, so waiting will not help.",
            {{"Write the claim or its template without what is named above, and create it and the "
              "pod again."}},
            {last->message}};
  return {"Waiting",
          "A ResourceClaim, ResourceClaimTemplate or DeviceClass that it needs does not exist.",
          {{"Create what is named above. The pod then goes on by itself.",
            "kubectl get resourceclaims,resourceclaimtemplates,deviceclasses -n " + pod.name.ns}},
          {last->message}};
}

Answer ExplainIncompleteGroup(const ExplainInputs& inputs, const PodView& pod) {
  Answer answer{
      "Waiting",
      "It starts together with other pods, which do not all exist yet.",
      {{"Create the other pods of its group. If a controller makes them, read its events."}},
      {pod.condition.message}};
  if (inputs.failed_creations.empty()) return answer;
  const EventView& refusal = inputs.failed_creations.back();
  answer.details.push_back(fmt::format("{} {} could not create a pod: {}", refusal.subject.kind,
                                       refusal.subject.name, refusal.message));
  answer.fixes = {
      {"A ResourceQuota may be refusing the other pods. If so, raise it until the whole group "
       "fits, or run fewer pods.",
       "kubectl describe resourcequota -n " + pod.name.ns}};
  return answer;
}

// The coordinator's reasons for which no search for room is needed.
std::optional<Answer> ExplainRule(const ExplainInputs& inputs, const PodView& pod) {
  struct Rule {
    const char* reason;
    const char* text;
    const char* fix;
    const char* command = nullptr;  // to be run in the pod's namespace
  };
  static constexpr std::array kRules = {
      Rule{reasons::kWaitingForVictims,
           "Room is reserved for it, and the pods that it pre-empts are still stopping.",
           "Wait until their grace period ends."},
      Rule{reasons::kRoomIsReserved,
           "It would fit, but the free room is kept for an older workload, which has waited longer "
           "than coordinator.reserveAfterSeconds.",
           "Wait until that workload has started."},
      Rule{reasons::kWaitingForVolume,
           "Its PersistentVolumeClaim does not exist, or is not bound to a volume yet.",
           "Create the claim, or read in its events why it is not bound.", "kubectl describe pvc"},
      Rule{reasons::kExceedsMaxQuota,
           "It asks for more than its queue or project can ever give, so waiting will not help.",
           "Ask for less, or raise the quota or the limit that is named above."},
      Rule{reasons::kNoMatchingFlavor,
           "No ResourceFlavor of its ClusterQueue matches its node selector, affinity and "
           "tolerations.",
           "Change those in the pod, or add a matching flavor to the ClusterQueue."},
      Rule{reasons::kBackingOff,
           "It was evicted several times, or its group failed to start, so the coordinator pauses "
           "before the next attempt.",
           "Wait. The coordinator tries again automatically."},
      Rule{reasons::kSuspended, "Its queue is stopped, or the rest of its job is being stopped.",
           "If the queue is stopped, set its stopPolicy to None. Otherwise wait."},
      Rule{reasons::kMisconfigured,
           "A mistake in its settings, or in those of its queue, keeps it from starting.",
           "Correct the setting that is named above. Waiting will not help."}};
  // It shares its reason with a mismatch of flavors, but needs another fix.
  static constexpr Rule kUncovered = {
      reasons::kNoMatchingFlavor, "It asks for a resource for which its ClusterQueue has no quota.",
      "Add that resource to the ClusterQueue's coveredResources and flavors, or use another "
      "queue."};

  if (pod.condition.reason == reasons::kWaitingForGroup) return ExplainIncompleteGroup(inputs, pod);
  const Rule* rule = FindBy(kRules, &Rule::reason, pod.condition.reason);
  if (rule == nullptr) return std::nullopt;
  if (pod.condition.reason == kUncovered.reason &&
      Mentions(pod.condition.message, "coveredResources"))
    rule = &kUncovered;
  const std::string command =
      rule->command == nullptr ? "" : fmt::format("{} -n {}", rule->command, pod.name.ns);
  return Answer{"Waiting", rule->text, {{rule->fix, command}}, {pod.condition.message}};
}

// It never advises resuming: that would start the pods past their quota, and Kueue would then
// delete them.
Answer ExplainKueue(const ExplainInputs& inputs, const char* how_it_is_held) {
  const json::value& workload = inputs.kueue_workload;
  const std::string& ns = inputs.subject.ns;
  if (workload.is_null())
    return {"Waiting",
            fmt::format("It {} until its queue admits it.", how_it_is_held),
            {{"If Kueue runs here, its Workload has the reason. No Workload was found with your "
              "rights.",
              "kubectl describe workloads -n " + ns}}};
  const bool is_evicted = At(FindCondition(workload, "Evicted"), {"status"}) == "True";
  Answer answer{"Waiting",
                is_evicted ? fmt::format("Kueue has evicted it. It {} until Kueue admits it again.",
                                         how_it_is_held)
                           : fmt::format("It {} until Kueue admits it.", how_it_is_held),
                {{"If Kueue reports a lack of quota, wait or ask for less. Otherwise correct what "
                  "it reports.",
                  fmt::format("kubectl describe workload -n {} {}", ns,
                              AsString(At(workload, {"metadata", "name"})))}}};
  for (const char* type : {"QuotaReserved", "Evicted", "Requeued"}) {
    const json::value& condition = FindCondition(workload, type);
    const auto field = [&](const char* key) { return AsString(At(condition, {key})); };
    if (!condition.is_null())
      answer.details.push_back(fmt::format("Kueue reports {}={} ({}): {}", type, field("status"),
                                           field("reason"), field("message")));
  }
  return answer;
}

Answer ExplainSilence(const ClusterView& cluster, const PodView& pod) {
  if (!pod.gated && !SettingsOf(cluster).IsOwnScheduler(pod.scheduler))
    return {"Waiting",
            fmt::format("Its scheduler, {}, has not looked at it yet.", pod.scheduler),
            {{"Check that a scheduler of this name runs."}}};
  const bool none_is_ready =
      cluster.sees_all() && FindIf(OwnPods(cluster, "coordinator"),
                                   [](const PodView* it) { return it->ready; }) == nullptr;
  return {"Waiting",
          none_is_ready ? "No coordinator is ready to place it."
                        : "The coordinator has not looked at it yet.",
          {Doctor("If this lasts, check the installation.")}};
}

// Whether it is one of several pods that start together.
bool IsInGang(const ExplainInputs& inputs, const PodView& pod) {
  WorkloadOptions options = pod.owner.options;
  bool is_gang = pod.owner.group_size > 1;
  for (const auto& [kind, object] : inputs.owners) {
    const Owner owner = ReadOwner(kind, object);
    options.Inherit(owner.options);
    is_gang |= IsGangKind(kind) && owner.pods > 1 &&
               options.gang.value_or(!owner.is_sweep || !options.queue.empty());
  }
  return is_gang && options.gang.value_or(true);
}

const char* Headline(const PodView& pod, const Remedies& remedies, bool is_in_gang) {
  const std::string& reason = pod.condition.reason;
  if (reason == reasons::kWaitingForQuota)
    return "It is waiting for quota: it needs more than it may use right now.";
  if (reason == reasons::kNoCardFits && is_in_gang)
    return "It starts together with other pods, and they would not all fit even on empty nodes.";
  if (reason == reasons::kWaitingForCard || !remedies.holders.empty())
    return "Other pods hold the room that it needs.";
  return reason == reasons::kNoCardFits || remedies.is_hopeless
             ? "No node that it may use could take it, even an empty one."
             : "No node has room for it.";
}

// Nobody is told to delete another team's pods.
Fix AwaitHolders(const PodView& pod, const std::vector<PodName>& holders) {
  const bool are_own =
      FindIf(holders, [&](const PodName& it) { return it.ns != pod.name.ns; }) == nullptr;
  if (holders.size() == 1)
    return {are_own ? "Wait until the pod listed above ends, or delete it."
                    : "Wait until the pod listed above ends. It belongs to another namespace."};
  return {are_own ? "Wait until the pods listed above end, or delete them."
                  : "Wait until the pods listed above end. Not all of them are in its namespace."};
}

// For a user who cannot see enough of the cluster for a remedy to be tried.
Fix AdviseUntried(const PodView& pod) {
  const std::string& reason = pod.condition.reason;
  if (reason == reasons::kNoCardFits && Mentions(pod.condition.message, "through DRA"))
    return Doctor(
        "Its GPUs come through DRA, which the nodes counted above cannot do. Ask an administrator "
        "to find out why.");
  if (reason == reasons::kNoCardFits)
    return {
        "Ask for less, or allow more nodes and card types. Waiting for other pods will not help. "
        "An administrator's `explain` shows what would fit."};
  if (reason == reasons::kWaitingForQuota)
    return {
        "Ask for less, wait until other workloads end, or ask an administrator for more quota."};
  return {
      "Ask for no more than is free, or wait until other pods end. An administrator's `explain` "
      "shows which pods are in the way."};
}

Answer ExplainNoRoom(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod) {
  const Remedies remedies =
      cluster.sees_all() ? FindRemedies(cluster, pod, inputs.owners) : Remedies();
  const bool coordinator_spoke =
      !pod.condition.message.empty() && pod.condition.reason != reasons::kAdmitted;
  const bool is_in_gang = IsInGang(inputs, pod);
  Answer answer{"Waiting",
                Headline(pod, remedies, is_in_gang),
                remedies.fixes,
                {coordinator_spoke ? pod.condition.message : pod.scheduler_says,
                 LastEvent(inputs, "FilteringFailed")},
                remedies.holders};
  if (!remedies.obstacle.empty())
    answer.text = fmt::format("It would fit, but {}.", remedies.obstacle);
  if (!remedies.holders.empty()) answer.fixes.push_back(AwaitHolders(pod, remedies.holders));

  const auto has_cards = [](const auto& entry) { return !entry.second.offer.devices.empty(); };
  // Without the whole picture, only the messages tell.
  const bool is_ruled_out =
      !pod.scheduler_says.empty() &&
      (cluster.sees_all() ? remedies.fits_now && pod.condition.reason != reasons::kWaitingForQuota
                          : !coordinator_spoke && !Mentions(pod.scheduler_says, "Insufficient"));
  if (is_ruled_out) {
    answer.text = "There may be room for it, but kube-scheduler rejected the pod.";
    answer.details = {pod.scheduler_says};
    answer.fixes = {
        {"Remove the cause that kube-scheduler gives above. Common ones are a resource that no "
         "node has, a volume, a host port and a pod affinity."}};
  } else if (cluster.sees_all() && AsksForGpus(pod) &&
             FindIf(cluster.nodes, has_cards) == nullptr) {
    answer.text = "No node offers an AMD GPU.";
    answer.fixes = {Doctor("Find out why no plugin has registered a card.")};
  } else if (is_in_gang && pod.condition.reason == reasons::kNoCardFits) {
    answer.fixes.push_back({"Make the job small enough for the nodes, as the message above says."});
  } else if (!cluster.sees_all()) {
    answer.fixes.push_back(AdviseUntried(pod));
  } else if (remedies.fits_now && pod.condition.reason == reasons::kWaitingForQuota) {
    answer.text = "There is room for it, but its quota does not allow it.";
    answer.fixes = {
        {"Raise the quota or the limit that is named above, or end another workload that counts "
         "against it."}};
  } else if (remedies.fits_now) {
    answer.text =
        "There is room for it now. It starts soon, unless a workload ahead of it takes the room.";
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
    return Answer{
        "Waiting",
        fmt::format("It waits for {}, but scheduler {} books the GPUs now.", pod.scheduler,
                    settings.scheduler_name),
        {DeletePod("Delete it, and create it again if no controller does. The webhook redirects "
                   "only new pods, and none in a namespace that opts out.",
                   pod)}};
  return std::nullopt;
}

Answer ExplainWaiting(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod) {
  if (HasKueuesGate(pod)) return ExplainKueue(inputs, "keeps Kueue's scheduling gate");
  std::vector<std::string> foreign_gates = pod.other_gates;
  const bool awaits_claims = std::erase(foreign_gates, names::kClaimsGate) > 0;
  if (!foreign_gates.empty())
    return {"Waiting",
            fmt::format("It has a scheduling gate that is not amvgpu's: {}.",
                        Join(foreign_gates, ", ")),
            {{"The controller or the person that set the gate must remove it."}}};
  if (awaits_claims) return ExplainClaimsGate(inputs, pod);
  if (std::optional<Answer> answer = ExplainWrongScheduler(cluster, pod)) return *std::move(answer);
  if (std::optional<Answer> answer = ExplainRule(inputs, pod)) return *std::move(answer);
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
                      : "Correct the cause that is given above, and create the pod again."}},
      {refusal}};
}

Answer ExplainFailure(const ExplainInputs& inputs, const PodView& pod) {
  if (const std::string refusal = LastEvent(inputs, "GPUAllocationRefused"); !refusal.empty())
    return ExplainRefusal(refusal);
  // kubelet admits its pods again as it starts, before any device plugin has registered.
  if (WasRejectedByKubelet(pod) && Mentions(pod.message, "no healthy devices present"))
    return {
        "Failed",
        fmt::format("kubelet on {} could not give it a GPU, because the device plugin offered "
                    "none, and never tries again. A reboot does this to every GPU pod of the node.",
                    pod.node),
        {{IsReplaceable(pod)
              ? "Its controller replaces it, and the coordinator deletes this pod after a minute."
              : "Create it again."},
         {"With the Helm value delivery=dra, GPU pods outlive a reboot."},
         Doctor("If the node has not rebooted, check its plugin.", pod.node)},
        {pod.message}};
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

// A user who may not read nodes has only the plugin's refusal, and cannot tell whether it lasts.
std::optional<Fault> FaultOf(const PodView& pod, const NodeView* node,
                             const std::string& last_said) {
  const NodeFaults faults =
      node == nullptr
          ? NodeFaults()
          : ReadNodeFaults(node->name, node->status ? &*node->status : nullptr, node->offer);
  std::optional<Fault> fault = WhyStuck(WaitingContainersOf(pod), pod.allocations, faults);
  if (fault || node != nullptr) return fault;
  const Container* const refused = FindIf(pod.containers, [](const Container& it) {
    return HasReason(it.waiting_message, reasons::kCardFault);
  });
  if (refused != nullptr) return Fault{refused->waiting_message};
  return HasReason(last_said, reasons::kCardFault) ? std::optional(Fault{last_said}) : std::nullopt;
}

Answer ExplainStuck(const ClusterView& cluster, const PodView& pod, const Fault& fault) {
  const NodeView* const node = Find(cluster.nodes, pod.node);
  const bool has_coordinator = node != nullptr && node->status
                                   ? node->status->mode == "coordinator"
                                   : SettingsOf(cluster).IsOwnScheduler(pod.scheduler);
  Answer answer{WaitingContainersOf(pod).grant_is_void ? "Failed" : "Stuck",
                fmt::format("It cannot start, because {}. ", fault.description)};
  if (!IsReplaceable(pod)) {
    answer.text += "No controller would replace it, so it is not evicted.";
    answer.fixes = {DeletePod("Delete it, and create it again. It then gets a healthy card.", pod)};
  } else if (!has_coordinator) {
    answer.text += "Only amvgpu's coordinator evicts such a pod, and this one is not under it.";
    answer.fixes = {DeletePod("Delete it, so that its controller replaces it.", pod)};
  } else if (fault.lasting) {
    answer.text += "The coordinator evicts it now, and its controller replaces it.";
    answer.fixes = {Doctor("If it is still there in a minute, check the installation.")};
  } else {
    answer.text += fmt::format(
        "If the fault lasts for {} minutes, the coordinator evicts it, and its controller replaces "
        "it.",
        kFaultMayPassWithin / 60'000);
    answer.fixes = {DeletePod("Wait, or delete it to have it replaced now.", pod)};
  }
  answer.names_fault = true;
  return answer;
}

// kubelet tries again for as long as the pod exists.
std::optional<Answer> ExplainDelivery(const ExplainInputs& inputs, const PodView& pod) {
  if (!IsByClaim(pod)) return std::nullopt;
  if (FindIf(pod.containers, [](const Container& it) {
        return Mentions(it.waiting_message, "unresolvable CDI devices");
      }) != nullptr)
    return Answer{
        "Starting",
        fmt::format("The container runtime on {} cannot find the CDI file that describes its GPUs. "
                    "The plugin writes that file again, and the container then starts.",
                    pod.node),
        {Doctor("If this lasts, check that the plugin runs, and writes to a folder in which the "
                "runtime looks for CDI files.",
                pod.node)}};
  if (pod.has_sandbox || LastEvent(inputs, "FailedPrepareDynamicResources").empty())
    return std::nullopt;
  return Answer{
      "Starting",
      fmt::format("kubelet on {} has not been able to prepare its claims yet, and tries again.",
                  pod.node),
      {Doctor("If this lasts, correct the cause that is given above, or check that node's plugin.",
              pod.node)}};
}

Answer ExplainStart(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod,
                    const std::string& last_said) {
  const NodeView* const node = Find(cluster.nodes, pod.node);
  if (HasReason(last_said, reasons::kPodRefused)) return ExplainRefusal(last_said);
  if (const std::optional<Fault> fault = FaultOf(pod, node, last_said))
    return ExplainStuck(cluster, pod, *fault);
  if (HasReason(last_said, reasons::kNoRoomYet))
    return {"Starting",
            "The pod that had its part of the card before is still stopping.",
            {{"Wait. kubelet starts it once that pod is gone."}}};
  if (HasReason(last_said, reasons::kRenumbered) || HasReason(last_said, reasons::kGrantLost))
    return {"Failed",
            "Its node can no longer give it the card that it was granted.",
            {DeletePod("Delete it.", pod)}};
  if (std::optional<Answer> answer = ExplainDelivery(inputs, pod)) return *std::move(answer);
  if (node != nullptr && AsksForGpus(pod) && !OffersGpus(*node))
    return {"Starting",
            fmt::format("No plugin answers on {}, so its containers cannot start.", pod.node),
            {Doctor("Get that plugin running.", pod.node)}};
  if (pod.troubles.empty()) return {"Starting", fmt::format("It is starting on {}.", pod.node)};
  return {"Failed",
          fmt::format("It is on node {}, but its container {} does not run.", pod.node,
                      pod.troubles.front().container),
          {{"Read its events and its log.",
            fmt::format("kubectl describe pod -n {} {}", pod.name.ns, pod.name.name)}}};
}

std::string DescribeLayers(const PodView& pod) {
  const std::map<std::string, const char*> meanings = {
      {"hook", "a preloaded library (memory and CUs)"},
      {"dmem", "the kernel's dmem cgroup (memory)"},
      {"watch", "the usage watch (it reports overuse)"}};
  const std::string enforced_by = ValueOf(pod.annotations, names::kEnforcedBy);
  if (enforced_by == "whole-gpu")
    return "It has whole cards or partitions to itself, so it needs no limits.";
  if (enforced_by == "none") return "Nothing enforces its limits. Its events say why.";
  std::vector<std::string> layers;
  for (const std::string& layer : SplitList(enforced_by))
    layers.push_back(meanings.contains(layer) ? meanings.at(layer) : layer);
  return layers.empty() ? "" : fmt::format("Its limits are enforced by: {}.", Join(layers, "; "));
}

Answer ExplainRunning(const PodView& pod) {
  // Only our webhook adds the count that a size implies.
  if (!AsksForGpus(pod) && (HasLimit(pod, names::kGpuMemory) || HasLimit(pod, names::kGpuCores)))
    return {"Running",
            fmt::format("It runs on {} with no GPU, because it gives a size but no {}.", pod.node,
                        names::kGpu),
            {{fmt::format("Add {}: 1 to its limits.", names::kGpu)}}};
  std::vector<std::string> details = DescribeElasticity(pod);
  details.insert(details.begin(), DescribeLayers(pod));
  return {"Running", fmt::format("It runs on {}.", pod.node), {}, std::move(details)};
}

// The program itself may have needed the memory, so this names a part of the cause.
void AddSaveAreaKill(const SaveAreaKill& kill, Answer& answer) {
  constexpr int kUsualQueues = 5;
  answer.text += fmt::format(
      " Its container {} was killed for lack of host memory. In a slice, the save area of each GPU "
      "queue counts against limits.memory.",
      kill.container);
  answer.details.push_back(
      kill.per_queue
          ? fmt::format("On {}, a save area takes {} MiB. A process with four streams has {} "
                        "queues, which take {} MiB on each GPU.",
                        kill.device_type, kill.per_queue->count, kUsualQueues,
                        kill.per_queue->count * kUsualQueues)
          : fmt::format(
                "A save area takes about 0.6 MiB for each CU of the whole device. A process "
                "with four streams has {} queues on each GPU.",
                kUsualQueues));
  answer.fixes.insert(
      answer.fixes.begin(),
      {Fix{"Raise the container's limits.memory by that much for each process and GPU."},
       Fix{"Or ask an administrator for the Helm value dp.queueSaveAreas=vram (the plugin's "
           "--queue-save-areas). The save areas of new pods then count against amd.com/gpumem."}});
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
                      : ExplainStart(cluster, inputs, pod,
                                     pod.troubles.empty() ? newest : pod.troubles.front().message);
  answer.details.insert(answer.details.end(), said.begin(), said.end());
  if (const std::optional<SaveAreaKill> kill = FindSaveAreaKill(cluster, pod))
    AddSaveAreaKill(*kill, answer);
  return answer;
}

// Unless it has been started again and pre-empted since.
std::optional<Answer> ExplainTimeLimit(const ExplainInputs& inputs) {
  const EventView* last = nullptr;
  for (const EventView& event : inputs.events) {
    if (event.reason == "TimeLimitExceeded" || event.reason == "Preempted") last = &event;
  }
  if (last == nullptr || last->reason == "Preempted") return std::nullopt;
  return Answer{"Stopped",
                fmt::format("It was stopped, because it ran longer than its label {} allows.",
                            names::kTimeLimit),
                {{"Create it again with a higher value of that label, or without the label."}},
                {last->message}};
}

std::optional<Answer> ExplainFaultEviction(const ExplainInputs& inputs) {
  const EventView* last = nullptr;
  for (const EventView& event : inputs.events) {
    if (event.reason == reasons::kEvictedForFault || event.reason == "Preempted") last = &event;
  }
  if (last == nullptr || last->reason == "Preempted") return std::nullopt;
  return Answer{
      "Evicted",
      "It was evicted, because a pod could not start on its card. Its controller makes new pods.",
      {},
      {last->message}};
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
    if (std::optional<Answer> answer = ExplainFaultEviction(inputs)) return *std::move(answer);
  }
  if (!inputs.kueue_workload.is_null()) return ExplainKueue(inputs, "stays suspended");
  if (const std::string refusal = LastEvent(inputs, "FailedCreate"); !refusal.empty())
    return Answer{"Refused",
                  "Its pods are refused as they are created.",
                  {{"Correct the cause that is given above. It is usually in the pod template, or "
                    "a ResourceQuota."}},
                  {refusal}};
  if (const std::string why = LastEvent(inputs, "Preempted"); !why.empty())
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
  return Error(StatusCode::kNotFound, "namespace {} has no {} {}; -n names another namespace",
               inputs.subject.ns, ToLower(inputs.subject.kind), Quote(inputs.subject.name));
}

StatusOr<Answer> Explain(const ClusterView& cluster, const ExplainInputs& inputs) {
  if (!inputs.pod) return ExplainAbsence(cluster, inputs);
  const PodView& pod = *inputs.pod;
  if (pod.phase == "Succeeded") return Answer{"Finished", "It has finished, and holds no card."};
  if (pod.deleting || pod.finished()) {
    if (std::optional<Answer> answer = ExplainTimeLimit(inputs)) return *std::move(answer);
    if (std::optional<Answer> answer = ExplainFaultEviction(inputs)) return *std::move(answer);
  }
  if (const std::string why = LastEvent(inputs, "Preempted");
      pod.deleting || (pod.finished() && !why.empty()))
    return why.empty() ? Answer{"Stopping", "It is being deleted."}
                       : Answer{"Preempted", "It was pre-empted.", {}, {why}};
  return pod.node.empty() && !pod.finished() ? ExplainWaiting(cluster, inputs, pod)
                                             : ExplainPlaced(cluster, inputs, pod);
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
      if (!answer.names_fault && (card.state == "Unhealthy" || card.state == "Missing"))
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
