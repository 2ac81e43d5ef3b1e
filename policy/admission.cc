#include "policy/admission.h"

#include "model/demand.h"
#include "model/names.h"

namespace amvgpu {
namespace {

Status CheckRoute(const Pod& pod, const std::string& scheduler) {
  if (!pod.node.empty()) {
    return Invalid(
        "spec.nodeName skips the scheduler, which books the GPUs; use a nodeSelector on "
        "kubernetes.io/hostname");
  }
  if (!pod.scheduler.empty() && pod.scheduler != "default-scheduler" &&
      pod.scheduler != scheduler) {
    return Invalid("scheduler {} does not book AMD GPUs; remove spec.schedulerName", pod.scheduler);
  }
  for (const Container& container : pod.containers) {
    if (!container.privileged) continue;
    return Invalid(
        "container {} is privileged, so it would see every GPU of the node; remove "
        "securityContext.privileged",
        container.name);
  }
  return OkStatus();
}

void WarnOfOmittedSize(const Container& container, const Request& request, Admission& admission) {
  const bool has_memory = request.memory || request.memory_share;
  if (has_memory == request.cores.has_value()) return;
  admission.warnings.push_back(fmt::format(
      "container {} sets no {}, so it books all of the card's {}", container.name,
      has_memory ? names::kGpuCores : names::kGpuMemory, has_memory ? "CUs" : "memory"));
}

}  // namespace

StatusOr<Admission> Admit(const Pod& pod, const std::string& scheduler) {
  ASSIGN_OR_RETURN(const Demand demand, ReadDemand(pod));
  Admission admission;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    const Container& container = pod.containers[i];
    const Request& request = demand.containers[i].request;
    if (request.cards == 0 && request.has_size()) {
      if (container.limits.contains(names::kGpu)) {
        return Invalid(
            "container {} gives a slice's size but {} is 0; raise it, or remove the size",
            container.name, names::kGpu);
      }
      admission.give_one_card.push_back(i);
    }
    WarnOfOmittedSize(container, request, admission);
  }
  if (!WantsCards(pod) && admission.give_one_card.empty()) return admission;

  RETURN_IF_ERROR(CheckRoute(pod, scheduler));
  admission.set_scheduler = pod.scheduler != scheduler;
  // A pod copied from a running one carries that one's booking.
  for (const char* key :
       {names::kAllocated, names::kToAllocate, names::kAllocatedCus, names::kAssignedNode,
        names::kAssignedTime, names::kBindPhase, names::kBindTime}) {
    if (pod.annotations.contains(key)) admission.drop_annotations.emplace_back(key);
  }
  return admission;
}

}  // namespace amvgpu
