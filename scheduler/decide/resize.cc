#include "scheduler/decide/resize.h"

#include <algorithm>

#include "api/booking.h"
#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/cost.h"
#include "scheduler/cache/simulation.h"

namespace amvgpu {
namespace {

// A pod at another size than it has.
struct SizedPod {
  ClusterPod object;
  Allocations allocations;

  PodSize Size() const {
    PodSize size = SizeOf(object);
    size.booking = EncodeBooking(allocations);
    return size;
  }
};

StatusOr<size_t> FindResizable(const Pod& pod, const std::string& name) {
  std::vector<std::string> resizable;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    const Container& container = pod.containers[i];
    if (!IsResizable(container)) continue;
    if (container.name == name) return i;
    resizable.push_back(container.name);
  }
  return Invalid("the pod has no running container {} with a GPU; it has {}", Quote(name),
                 resizable.empty() ? "none" : Join(resizable, ", "));
}

// Changes one container in `target`, and in `booked` only what grows.
Status ResizeContainer(const PodInfo& pod, size_t position, const WantedSize& wanted,
                       SizedPod& target, SizedPod& booked) {
  Request request = pod.requirements->gpus.containers[position].request;
  const MiB ceiling = pod.elasticity.max_memory;
  if (wanted.cores && request.shares_compute)
    return Invalid("it shares all CUs of its card, so only its memory can be resized");
  if (wanted.cores) request.cores = wanted.cores;
  for (size_t i = 0; i < pod.allocations[position].shares.size(); ++i) {
    const DeviceShare& present = pod.allocations[position].shares[i];
    const Device* const device = FindBy(pod.node->offer.devices, &Device::id, present.id);
    if (device == nullptr) return Invalid("its node no longer offers GPU {}", present.id);
    const MiB before = MemoryOf(present, device);
    const MiB memory = wanted.memory.value_or(before);
    const Cus cus = wanted.cores ? request.CusOn(*device) : present.cus;
    if (memory > before && memory > device->memory)
      return Invalid("its GPU has only {} MiB", device->memory.count);
    if (memory > before && ceiling > MiB{} && memory > ceiling)
      return Invalid("{} allows at most {} MiB", names::kMaxMemory, ceiling.count);
    for (SizedPod* const sized : {&target, &booked}) {
      StringMap& limits = sized->object.containers[position].limits;
      DeviceShare& share = sized->allocations[position].shares[i];
      if (wanted.memory && (sized == &target || memory > before)) {
        limits.erase(names::kGpuMemoryPercent);
        limits[names::kGpuMemory] = std::to_string(memory.count);
        share.memory = memory;
      }
      const Request& old = pod.requirements->gpus.containers[position].request;
      if (wanted.cores && (sized == &target || *wanted.cores > old.AskedCoreShare(device))) {
        limits[names::kGpuCores] = std::to_string(wanted.cores->count);
        share.cus = cus;
      }
    }
  }
  return OkStatus();
}

// In the following, `others` has everything but the pod. Only what grows is checked, so that a pod
// can shrink under a quota that has been lowered.
Status CheckDevicesForGrowth(const Simulation& others, const PodInfo& pod, const Footprint& grown) {
  for (const auto& [position, usage] : grown.devices) {
    const Device& device = pod.node->offer.devices[position];
    const DeviceUsage& before =
        FindBy(pod.footprint.devices, &Footprint::OnDevice::device, position)->usage;
    const DeviceUsage free = FreeOn(device, others.RequestedOn(*pod.node).devices[position]);
    if (usage.memory > std::max(before.memory, free.memory))
      return Invalid(
          "there is no room on GPU {}: the pod would have {} MiB, and other pods leave {}",
          device.id, usage.memory.count, free.memory.count);
    if (usage.cus > std::max(before.cus, free.cus))
      return Invalid(
          "there is no room on GPU {}: the pod would have {} CUs, and other pods leave {}",
          device.id, usage.cus.count, free.cus.count);
  }
  return OkStatus();
}

Status CheckResourceQuotaForGrowth(const Simulation& others, const PodInfo& pod,
                                   const ResourceQuotaUse& grown) {
  const ResourceQuotaLimit left = others.QuotaLeftFor(pod);
  const auto refuse = [](const char* key, std::int64_t wanted, std::int64_t most) {
    return Invalid("the pod would have {} of {}, and the namespace's ResourceQuota leaves it {}",
                   wanted, key, most);
  };
  if (left.memory && grown.memory > std::max(pod.footprint.use.memory, *left.memory))
    return refuse(names::kMemoryQuota, grown.memory.count, left.memory->count);
  if (left.cores && grown.cores > std::max(pod.footprint.use.cores, *left.cores))
    return refuse(names::kCoresQuota, grown.cores.count, left.cores->count);
  return OkStatus();
}

Status CheckQueueForGrowth(const Simulation& others, const PodInfo& pod, const PodInfo& grown) {
  const QuotaUsage& usage = others.quota();
  for (const auto& [account, amount, is_preemptible] : ChargesOf(grown, others.cache().quotas())) {
    const Charge* const before = FindBy(pod.charges, &Charge::account, account);
    if (before != nullptr && amount <= before->amount) continue;
    const std::string title = pod.workload->queue->Title();
    if (amount > usage.Available(*account))
      return Invalid("the pod would have {} of {}, and the quota of {} leaves it {}",
                     FormatQuota(*account, amount), account->resource, title,
                     FormatQuota(*account, usage.Available(*account)));
    if (!is_preemptible && !account->Ensures(usage.NotPreemptible(*account) + amount))
      return Invalid("the pod is not preemptible, so it must stay within the ensured quota of {}",
                     title);
  }
  return OkStatus();
}

Status CheckGrowth(const Cache& cache, const PodInfo& pod, const SizedPod& booked) {
  PodInfo grown;
  grown.init_done = pod.init_done;
  grown.requirements = std::make_shared<const PodRequirements>(
      ReadRequirements(booked.object, cache.settings().placement));
  grown.workload = pod.workload;
  grown.node = pod.node;
  grown.allocations = booked.allocations;
  if (pod.flavors != nullptr) grown.flavors = std::make_unique<FlavorAssignment>(*pod.flavors);
  const Footprint footprint =
      FootprintOf(*grown.requirements, grown.allocations, pod.node->offer.devices, pod.init_done);

  Simulation others(cache);
  others.Without(pod);
  for (const auto& [queue, reservation] : cache.backfill())
    others.Add(reservation, /*only_ensured=*/false);
  RETURN_IF_ERROR(CheckDevicesForGrowth(others, pod, footprint));
  RETURN_IF_ERROR(CheckResourceQuotaForGrowth(others, pod, footprint.use));
  return CheckQueueForGrowth(others, pod, grown);
}

Status StartResize(const Cache& cache, const PodInfo& pod, ResizeStatus& status) {
  const ClusterPod& object = pod.resize->object;
  ASSIGN_OR_RETURN(const WantedSizes sizes,
                   ParseWantedSizes(ValueOf(object.annotations, names::kResize)));
  if (HasOwnClaims(object))
    return Invalid(
        "the pod has ResourceClaims of its own, and a claim cannot change; ask for the slice with "
        "limits instead");
  if (pod.allocations.empty()) return Invalid("the pod has no slice of a GPU");
  if (pod.workload->assignment().left_to_kueue)
    return Invalid("Kueue keeps this pod's quota, and would not learn of its new size");
  if (!pod.node->resizes)
    return Invalid("the plugin on node {} is too old to resize; upgrade it", pod.node->name);

  SizedPod target{object, pod.allocations};
  SizedPod booked = target;
  const PodSize from = target.Size();
  for (const auto& [name, wanted] : sizes) {
    ASSIGN_OR_RETURN(const size_t position, FindResizable(object, name));
    RETURN_IF_ERROR(
        WithContext(ResizeContainer(pod, position, wanted, target, booked), "container " + name));
  }
  if (target.Size() == from) return OkStatus();
  RETURN_IF_ERROR(CheckGrowth(cache, pod, booked));
  status.state = ResizeStatus::State::kResizing;
  status.booked = booked.Size();
  status.from = from;
  status.to = target.Size();
  return OkStatus();
}

std::optional<ResizeStatus> FinishResize(const ResizeStatus& status, const ResizeReport& report) {
  if (report.revision != status.revision) return std::nullopt;
  const bool is_done = report.refusal.empty();
  return ResizeStatus{status.revision, status.request,
                      is_done ? ResizeStatus::State::kDone : ResizeStatus::State::kRefused,
                      report.refusal, is_done ? status.to : status.from};
}

}  // namespace

std::optional<ResizeStatus> DecideResize(const Cache& cache, const PodInfo& pod) {
  const auto& [object, written, unwritten, abandoned] = *pod.resize;
  if (unwritten || pod.state != PodState::kBound) return std::nullopt;
  if (written && written->is_resizing()) return FinishResize(*written, ReadResizeReport(object));
  const std::string request = ResizeRequestOf(object);
  if (request.empty() || request == abandoned || (written && written->request == request) ||
      !pod.running || pod.leaves_by != 0)
    return std::nullopt;
  ResizeStatus status{.revision = written ? written->revision + 1 : 1,
                      .request = request,
                      .booked = SizeOf(object)};
  if (const Status started = StartResize(cache, pod, status); !started.ok()) {
    status.state = ResizeStatus::State::kRefused;
    status.message = Message(started);
  }
  return status;
}

}  // namespace amvgpu
