// Pods that have a node: they start, run, are stuck or have failed.
#include "api/metadata.h"
#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "api/resize.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/explain/answer.h"
#include "console/views/age.h"
#include "console/views/cards.h"
#include "console/views/elasticity.h"
#include "console/views/save_areas.h"
#include "scheduler/cache/faults.h"

namespace amvgpu::console {
namespace {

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
  if (const std::string refusal = LastEvent(inputs, reasons::kAllocationRefused); !refusal.empty())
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

bool StartsBesideBurster(const ClusterView& cluster, const PodView& pod) {
  const UsageByDevice own = UsageOf(cluster, pod);
  const auto is_shared = [&](const auto& it) { return own.contains(it.first); };
  return FindIf(cluster.pods, [&](const auto& it) {
           const PodView& other = it.second;
           return other.node == pod.node && other.name != pod.name && !other.finished() &&
                  ReadBurstLimit(other) && std::ranges::any_of(UsageOf(cluster, other), is_shared);
         }) != nullptr;
}

Answer ExplainStart(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod,
                    const std::string& last_said) {
  const NodeView* const node = Find(cluster.nodes, pod.node);
  if (HasReason(last_said, reasons::kPodRefused)) return ExplainRefusal(last_said);
  if (const std::optional<Fault> fault = FaultOf(pod, node, last_said))
    return ExplainStuck(cluster, pod, *fault);
  if (HasReason(last_said, reasons::kNoRoomYet) && !StartsBesideBurster(cluster, pod))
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
  if (StartsBesideBurster(cluster, pod) &&
      (pod.troubles.empty() || HasReason(last_said, reasons::kNoRoomYet)))
    return {"Starting",
            fmt::format("It is starting on {}. A pod on its card may burst, and must first give "
                        "back any memory that this one has booked.",
                        pod.node),
            {{"Wait. A burster that keeps the memory is evicted within a minute."}}};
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

// An event outlasts its cause, so an older one gets its age.
std::string DescribeWarning(const EventView& event, Time now) {
  constexpr Time kCurrentFor = 15'000;
  const std::string text = fmt::format("{}: {}", event.reason, event.message);
  const Time age = now - event.time;
  return age <= kCurrentFor ? text : fmt::format("{} ago, {}", FormatAge(age), text);
}

}  // namespace

Answer ExplainPlaced(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod) {
  if (const NodeView* const node = Find(cluster.nodes, pod.node);
      node != nullptr && node->state > NodeState::kUnschedulable && !pod.finished())
    return {"Unknown",
            fmt::format("Its node {} is {}, so nobody can tell whether it runs.", pod.node,
                        NameOf(node->state)),
            {{"Bring the node back.", "kubectl describe node " + pod.node}}};
  std::string newest;
  std::map<std::string, const EventView*> warnings;  // the last of each reason
  // A later resize may have succeeded, and the pod's annotation says how the last one has ended.
  for (const EventView& event : inputs.events) {
    if (event.is_warning &&
        !Contains(
            std::array{"FailedScheduling", reasons::kFilteringFailed, reasons::kAllocationRefused,
                       "UnexpectedAdmissionError", reasons::kResizeRefused},
            event.reason))
      newest = (warnings[event.reason] = &event)->message;
  }
  std::vector<std::string> said;
  said.reserve(pod.troubles.size() + warnings.size());
  for (const PodView::Trouble& trouble : pod.troubles)
    said.push_back(
        fmt::format("Container {}: {}: {}", trouble.container, trouble.reason, trouble.message));
  for (const auto& [reason, event] : warnings) said.push_back(DescribeWarning(*event, cluster.now));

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

}  // namespace amvgpu::console
