// Pods that wait for room or for quota.
#include "api/metadata.h"
#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/explain/answer.h"
#include "console/explain/rollout.h"

namespace amvgpu::console {
namespace {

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
  if (reason == reasons::kExceedsMaxQuota) return kExceedsEveryQuota;
  if (reason == reasons::kNoCardFits && is_in_gang)
    return "It starts together with other pods, and they would not all fit even on empty nodes.";
  if (reason == reasons::kWaitingForCard || !remedies.holders.empty())
    return "Other pods hold the room that it needs.";
  return reason == reasons::kNoCardFits || remedies.is_hopeless
             ? "No node that it may use could take it, even an empty one."
             : "No node has room for it.";
}

// A member has no nodes to try, but the project's report shows when none may serve it.
std::optional<Answer> ExplainReportedZones(const ClusterView& cluster, const PodView& pod) {
  const json::value* const project = Find(cluster.projects, pod.name.ns);
  if (cluster.sees_all() || !cluster.report || !cluster.report->zones.empty() ||
      project == nullptr || !AsksForGpus(pod))
    return std::nullopt;
  const std::vector<std::string> zones = AsStrings(At(*project, {"spec", "zones"}));
  return Answer{"Waiting",
                zones.empty() ? "No GPU node may serve its project. There is none, or all are "
                                "assigned to other projects."
                              : fmt::format("Its project may use only the zones {}, and no GPU "
                                            "node there may serve it.",
                                            Join(zones, ", ")),
                {{"Ask an administrator to change the project's zones, or to give it a node."}},
                {pod.condition.message}};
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

}  // namespace

Answer ExplainNoRoom(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod) {
  if (std::optional<Answer> answer = ExplainReportedZones(cluster, pod)) return *std::move(answer);
  const WaitingPod waiting{cluster, pod, inputs.owners, inputs.rules};
  if (const std::optional<Rollout> rollout = FindBlockingRollout(waiting))
    return {
        "Waiting",
        fmt::format("Its own rollout holds the room. Deployment {} stops an old pod only once a "
                    "new one is ready, because its maxUnavailable comes to 0.",
                    pod.owner.owner.name),
        {rollout->fix},
        {pod.condition.message},
        rollout->old_pods};
  const Remedies remedies = cluster.sees_all() ? FindRemedies(waiting) : Remedies();
  const std::string last_figures = LastEvent(inputs, reasons::kFilteringFailed);
  const bool coordinator_spoke =
      !pod.condition.message.empty() && pod.condition.reason != reasons::kAdmitted;
  const bool is_in_gang = IsInGang(inputs, pod);
  Answer answer{"Waiting",
                Headline(pod, remedies, is_in_gang),
                remedies.fixes,
                {coordinator_spoke ? pod.condition.message : pod.scheduler_says,
                 cluster.sees_all() || last_figures.empty()
                     ? remedies.figures
                     : "When the coordinator last reported: " + last_figures},
                remedies.holders};
  answer.details.insert(answer.details.end(), remedies.remarks.begin(), remedies.remarks.end());
  const bool lacks_quota = pod.condition.reason == reasons::kWaitingForQuota ||
                           pod.condition.reason == reasons::kExceedsMaxQuota;
  if (!remedies.obstacle.empty())
    answer.text = fmt::format("It would fit, but {}.", remedies.obstacle);

  const auto has_cards = [](const auto& entry) { return !entry.second.offer.devices.empty(); };
  // Without the whole picture, only the messages tell.
  const bool is_ruled_out =
      !pod.scheduler_says.empty() &&
      (cluster.sees_all() ? remedies.fits_now && !lacks_quota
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
  } else if (remedies.fits_now && lacks_quota) {
    if (pod.condition.reason == reasons::kWaitingForQuota)
      answer.text = "There is room for it, but its quota does not allow it.";
    if (answer.fixes.empty())
      answer.fixes = {
          {"No single change to its own GPU quota makes it run. Raise what is named above."}};
  } else if (remedies.fits_now) {
    answer.text =
        "There is room for it now. It starts soon, unless a workload ahead of it takes the room.";
    answer.fixes = {Doctor("If it does not start within a minute, check the installation.")};
  } else if (answer.fixes.empty() && pod.condition.reason == reasons::kWaitingForQuota &&
             !remedies.holders.empty()) {
    answer.fixes = {
        {"No single change makes it run. It waits until others use less, or an "
         "administrator divides the quotas anew.",
         "kubectl amvgpu project list"}};
  } else if (answer.fixes.empty()) {
    answer.fixes = {{"No single change makes it run. Compare what it asks for with the cards.",
                     "kubectl amvgpu gpus"}};
  }
  return answer;
}

}  // namespace amvgpu::console
