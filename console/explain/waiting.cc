// Pods without a node, where the cause is a gate, a rule or a scheduler.
#include "api/metadata.h"
#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/explain/answer.h"

namespace amvgpu::console {
namespace {

Answer ExplainClaimsGate(const ExplainInputs& inputs, const PodView& pod) {
  const EventView* last = nullptr;
  for (const EventView& event : inputs.events) {
    if (Contains(std::array{reasons::kClaimMissing, reasons::kClaimUnsupported,
                            reasons::kClaimNotAllocated},
                 event.reason))
      last = &event;
  }
  if (last == nullptr)
    return {
        "Waiting",
        fmt::format("It keeps the scheduling gate {} until the coordinator has read its claims.",
                    names::kClaimsGate),
        {Doctor("If this lasts, check the installation.")}};
  if (last->reason == reasons::kClaimNotAllocated)
    return {"Waiting",
            "The coordinator cannot allocate one of its claims. It tries again every few seconds.",
            {{"If another pod holds the claim, give this pod a claim of its own.",
              "kubectl get resourceclaims -n " + pod.name.ns}},
            {last->message}};
  if (last->reason == reasons::kClaimUnsupported)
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
      Rule{reasons::kExceedsMaxQuota, kExceedsEveryQuota,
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

// A scheduler answers within seconds, if only to say that the pod does not fit. A member cannot
// read ours' name, but sees that it is ours once a coordinator has written to an ungated pod.
std::optional<Answer> ExplainMissingScheduler(const ClusterView& cluster, const PodView& pod) {
  constexpr Time kAnswersWithin = 10'000;
  const bool may_be_ours = SettingsOf(cluster).IsOwnScheduler(pod.scheduler) ||
                           (!cluster.sees_all() && !pod.condition.reason.empty() &&
                            pod.condition.reason != reasons::kAdmitted);
  if (may_be_ours || pod.gated || pod.scheduler == "default-scheduler" ||
      !pod.scheduler_says.empty() || cluster.now < pod.created + kAnswersWithin)
    return std::nullopt;
  return Answer{
      "Waiting",
      fmt::format("It names the scheduler {}, and no scheduler of that name has looked at "
                  "it. Probably none runs.",
                  pod.scheduler),
      {{"Remove schedulerName from its spec, and create it again."}}};
}

bool IsUnderHami(const ClusterView& cluster) {
  return FindIf(cluster.nodes, [](const auto& entry) {
           return entry.second.status && entry.second.status->mode == "hami";
         }) != nullptr;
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

}  // namespace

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
  if (std::optional<Answer> answer = ExplainMissingScheduler(cluster, pod))
    return *std::move(answer);
  if (pod.condition.reason == reasons::kExceedsMaxQuota && cluster.sees_all())
    return ExplainNoRoom(cluster, inputs, pod);
  if (std::optional<Answer> answer = ExplainRule(inputs, pod)) return *std::move(answer);
  if (pod.scheduler_says.empty() && pod.condition.reason == reasons::kAdmitted)
    return {"Starting", "It is admitted, and is about to be bound to a node."};
  if (pod.scheduler_says.empty() && pod.condition.reason.empty())
    return ExplainSilence(cluster, pod);
  return ExplainNoRoom(cluster, inputs, pod);
}

}  // namespace amvgpu::console
