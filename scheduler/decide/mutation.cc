#include "scheduler/decide/mutation.h"

#include "api/names.h"
#include "api/requests.h"
#include "api/resize.h"
#include "api/workload_options.h"
#include "base/collections.h"
#include "base/json.h"
#include "base/text.h"
#include "model/gpu_requests.h"

namespace amvgpu {
namespace {

Status CheckRoute(const Pod& pod, const Settings& settings) {
  if (!pod.node.empty()) {
    return Invalid(
        "spec.nodeName skips the scheduler, which books the GPUs; use a nodeSelector on "
        "kubernetes.io/hostname");
  }
  if (!AcceptsScheduler(pod, settings)) {
    return Invalid(
        "scheduler {} does not book AMD GPUs; remove spec.schedulerName, or have an administrator "
        "add it to coordinator.acceptSchedulerNames",
        pod.scheduler);
  }
  for (const Container& container : pod.containers) {
    if (!container.privileged || !WantsDevices(container)) continue;
    return Invalid(
        "container {} is privileged, so it would see every GPU of the node; remove "
        "securityContext.privileged",
        container.name);
  }
  return OkStatus();
}

void AddDefaults(Container& container, size_t position, const Request& request,
                 const Settings& settings, PodMutation& mutation) {
  const auto add = [&](const char* name, std::int64_t value) {
    if (value > 0 && container.limits.emplace(name, std::to_string(value)).second)
      mutation.add_limits.push_back({position, name, std::to_string(value)});
  };
  add(names::kGpu, settings.default_cards);
  if (!request.memory_share) add(names::kGpuMemory, settings.default_memory.count);
  if (!request.shares_compute) add(names::kGpuCores, settings.default_cores.count);
}

// Turns amd.com/cpx_nps4 and its kin into amd.com/gpu and an annotation, so that slices, quotas and
// pre-emption treat partitions as they treat any card.
Status RenameProfiles(Pod& pod, PodMutation& mutation) {
  std::vector<std::string> resources;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    for (const auto& [name, value] : pod.containers[i].limits) {
      if ((name != names::kGpu && !IsProfileResource(name)) || value == "0" ||
          pod.containers[i].request)
        continue;
      if (!Contains(resources, name)) resources.push_back(name);
      if (name != names::kGpu) mutation.drop_limits.push_back({i, name, value});
    }
  }
  if (mutation.drop_limits.empty()) return OkStatus();
  if (resources.size() > 1)
    return Invalid("the pod asks for {}; a pod takes one kind", Join(resources, " and "));
  for (const auto& [i, name, value] : mutation.drop_limits) {
    pod.containers[i].limits.erase(name);
    pod.containers[i].limits[names::kGpu] = value;
    mutation.add_limits.push_back({i, names::kGpu, value});
  }
  pod.annotations[names::kUseProfile] = mutation.add_annotations[names::kUseProfile] =
      resources.front().substr(resources.front().find('/') + 1);
  return OkStatus();
}

void WarnOfUnknownLimits(const Container& container, PodMutation& mutation) {
  const std::vector<std::string> known = {names::kGpu, names::kGpuMemory, names::kGpuMemoryPercent,
                                          names::kGpuCores};
  for (const auto& [name, value] : container.limits) {
    if (!name.starts_with(names::kGpu) || Contains(known, name)) continue;
    mutation.warnings.push_back(fmt::format("container {}: no node has {}; the limits are {}",
                                            container.name, name, Join(known, ", ")));
  }
}

void WarnOfOmittedSize(const Container& container, const Request& request, PodMutation& mutation) {
  const bool has_memory = request.memory || request.memory_share;
  if (has_memory == (request.cores || request.cus) || request.shares_compute) return;
  const char* const cores = container.request ? "computeUnits in its claim" : names::kGpuCores;
  const char* const memory = container.request ? "memory in its claim" : names::kGpuMemory;
  mutation.warnings.push_back(
      fmt::format("container {} sets no {}, so it books all of the card's {}", container.name,
                  has_memory ? cores : memory, has_memory ? "CUs" : "memory"));
}

Status CheckElasticity(const Pod& pod, const GpuRequests& gpus) {
  bool bursts = false;
  for (const char* key : {names::kMovable, names::kBurst}) {
    const std::string* const text = Find(pod.annotations, key);
    ASSIGN_OR_RETURN(const bool is_on,
                     text == nullptr ? StatusOr<bool>(false) : ParseSwitchAnnotation(key, *text));
    bursts = is_on && key == names::kBurst;
  }
  const bool resizes = !ResizeRequestOf(pod).empty();
  if (resizes) RETURN_IF_ERROR(ParseWantedSizes(ValueOf(pod.annotations, names::kResize)).status());
  if (HasOwnClaims(pod) && (bursts || resizes))
    return Invalid(
        "{} does not apply to a pod with ResourceClaims of its own, because a claim cannot change; "
        "ask for the slice with limits instead",
        bursts ? names::kBurst : names::kResize);
  const std::string* const text = Find(pod.annotations, names::kMaxMemory);
  if (text == nullptr) return OkStatus();
  ASSIGN_OR_RETURN(const MiB most, ParseMaxMemory(*text));
  for (size_t i = 0; i < gpus.containers.size(); ++i) {
    const auto& [role, request] = gpus.containers[i];
    if (role != Role::kInit && request.memory.value_or(MiB{}) > most)
      return Invalid("{} is {}, and container {} asks for more; raise it to at least {}",
                     names::kMaxMemory, most.count, pod.containers[i].name,
                     request.memory.value_or(MiB{}).count);
  }
  return OkStatus();
}

}  // namespace

bool AcceptsScheduler(const Pod& pod, const Settings& settings) {
  return pod.scheduler.empty() || pod.scheduler == "default-scheduler" ||
         settings.IsOwnScheduler(pod.scheduler) ||
         Contains(settings.accepted_scheduler_names, pod.scheduler);
}

StatusOr<PodMutation> MutatePod(Pod& pod, const Settings& settings) {
  PodMutation mutation;
  if (settings.placement.mixed_naming) RETURN_IF_ERROR(RenameProfiles(pod, mutation));
  ASSIGN_OR_RETURN(GpuRequests gpus, ReadGpuRequests(pod, settings.placement));
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    Container& container = pod.containers[i];
    const Request& request = gpus.containers[i].request;
    WarnOfUnknownLimits(container, mutation);
    if (container.request || (request.devices == 0 && !request.has_size())) continue;
    if (request.devices == 0 && container.limits.contains(names::kGpu)) {
      return Invalid("container {} gives a slice's size but {} is 0; raise it, or remove the size",
                     container.name, names::kGpu);
    }
    AddDefaults(container, i, request, settings, mutation);
  }
  // A pod copied from a running one carries that one's booking.
  for (const char* key : {names::kAllocated, names::kToAllocate, names::kAllocatedCus,
                          names::kAssignedNode, names::kAssignedTime, names::kBindPhase,
                          names::kBindTime, names::kHold, names::kGraceOver}) {
    if ((WantsDevices(pod) || std::string_view(key).starts_with("amvgpu.io/")) &&
        pod.annotations.erase(key) > 0)
      mutation.drop_annotations.emplace_back(key);
  }
  for (const char* key : names::kStateOfRunningPod) {
    if (pod.annotations.erase(key) > 0) mutation.drop_annotations.emplace_back(key);
  }
  if (pod.annotations.erase(names::kMoveTo) > 0)
    mutation.drop_annotations.emplace_back(names::kMoveTo);
  if (!WantsDevices(pod)) return mutation;

  RETURN_IF_ERROR(CheckRoute(pod, settings));
  RETURN_IF_ERROR(ReadVisibleDevicesEnv(pod).status());
  mutation.set_scheduler =
      std::exchange(pod.scheduler, settings.scheduler_name) != settings.scheduler_name;
  ASSIGN_OR_RETURN(gpus, ReadGpuRequests(pod, settings.placement));
  RETURN_IF_ERROR(CheckElasticity(pod, gpus));
  for (size_t i = 0; i < pod.containers.size(); ++i)
    WarnOfOmittedSize(pod.containers[i], gpus.containers[i].request, mutation);
  return mutation;
}

void MoveInitSizes(const Pod& pod, PodMutation& mutation) {
  json::object moved;
  for (size_t i = 0; i < pod.containers.size() && pod.containers[i].role != Role::kApp; ++i) {
    const Container& container = pod.containers[i];
    json::object sizes;
    for (const char* name : names::kSizes) {
      const std::string* const value = Find(container.limits, name);
      if (value == nullptr) continue;
      sizes[name] = *value;
      const bool was_default =
          std::erase_if(mutation.add_limits, [&](const PodMutation::Limit& it) {
            return it.container == i && it.name == name;
          }) > 0;
      if (!was_default && !Contains(container.limits_in_annotation, name))
        mutation.drop_limits.push_back({i, name, *value});
    }
    if (!sizes.empty()) moved[container.name] = std::move(sizes);
  }
  if (!moved.empty() && ToText(moved) != ValueOf(pod.annotations, names::kInitSizes))
    mutation.add_annotations[names::kInitSizes] = ToText(moved);
}

}  // namespace amvgpu
