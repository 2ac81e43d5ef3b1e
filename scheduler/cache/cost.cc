#include "scheduler/cache/cost.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

std::int64_t ShareOfCard(std::int64_t part, std::int64_t whole, const Device& device) {
  return whole <= 0
             ? 0
             : std::clamp<std::int64_t>(part, 0, whole) * (kWholeCard / device.parts) / whole;
}

// What was asked for counts, not the CUs that it is rounded to. A forged booking counts as it is.
std::int64_t ComputeShareOf(const Request& request, const Device& device, Cus cus) {
  if (cus != request.CusOn(device)) return ShareOfCard(cus.count, device.cus.count, device);
  return request.cus ? ShareOfCard(request.cus->count, device.cus.count, device)
                     : ShareOfCard(request.CoreShareOn(device).count, 100, device);
}

// A card that is shown as 192Gi has a little less, and 48Gi are a quarter of it all the same.
std::int64_t MemoryShareOf(const Request& request, const Device& device, MiB memory) {
  constexpr std::int64_t kGiB = 1024;
  if (memory == request.MemoryOn(device) && !request.memory && request.memory_share)
    return ShareOfCard(request.memory_share->count, 100, device);
  const std::int64_t size =
      ((device.memory + device.reserved_memory).count + kGiB - 1) / kGiB * kGiB;
  return ShareOfCard(memory >= device.memory ? size : memory.count, size, device);
}

// The flavor that its reservation names. A pod that was never admitted gets the first that suits
// its place.
const Queue::Option& OptionOf(const PodInfo& pod, const Queue::Group& group,
                              const QuotaTree& quotas) {
  if (group.size() == 1) return group.front();
  const Queue::Option* found = nullptr;
  if (pod.workload->queue->source != Queue::Source::kKueue) {
    for (const Allocation& allocation : pod.allocations) {
      if (allocation.shares.empty()) continue;
      const std::string model = ModelOf(allocation.shares[0].type, quotas.models);
      found = FindIf(group, [&](const Queue::Option& it) { return it.flavor.name == model; });
    }
  } else if (pod.flavors != nullptr) {
    found = FindIf(group, [&](const Queue::Option& it) {
      return Contains(pod.flavors->flavors, it.flavor.name);
    });
  }
  const Labels& labels = pod.node->labels;
  if (found == nullptr)
    found = FindIf(group, [&](const Queue::Option& it) {
      return std::includes(labels.begin(), labels.end(), it.flavor.node_labels.begin(),
                           it.flavor.node_labels.end());
    });
  return found == nullptr ? group.front() : *found;
}

}  // namespace

Cost::GpuAmounts& Cost::GpuAmounts::operator+=(const GpuAmounts& more) {
  for (size_t i = 0; i < size(); ++i) (*this)[i] += more[i];
  return *this;
}

void Cost::GpuAmounts::RaiseTo(const GpuAmounts& floor) {
  for (size_t i = 0; i < size(); ++i) (*this)[i] = std::max((*this)[i], floor[i]);
}

Cost::GpuAmounts Cost::OnOneDevice(const Request& request, const Device& device, MiB memory,
                                   Cus cus) {
  return {{1, cus == Cus{} ? 0 : request.AskedCoreShare(&device).count, memory.count,
           MemoryShareOf(request, device, memory), ComputeShareOf(request, device, cus)}};
}

Cost Cost::Estimate(const PodRequirements& requirements, const std::vector<Device>& kinds) {
  Peak<GpuAmounts> peak;
  for (const auto& [role, request] : requirements.gpus.containers) {
    GpuAmounts dearest{{1, request.LeastCoreShare().count, request.memory.value_or(MiB{}).count}};
    for (const Device& device : kinds) {
      if (request.IsWithin(device))
        dearest.RaiseTo(
            OnOneDevice(request, device, request.MemoryOn(device), request.CusOn(device)));
    }
    for (std::int64_t& amount : dearest) amount *= request.devices;
    peak.Add(role, dearest);
  }
  return {requirements, peak.Get()};
}

Cost Cost::Of(const PodInfo& pod, bool init_done) {
  Peak<GpuAmounts> peak(init_done);
  for (size_t i = 0; i < pod.allocations.size(); ++i) {
    const Request& request = pod.requirements->gpus.containers[i].request;
    GpuAmounts total{};
    for (const DeviceShare& share : pod.allocations[i].shares) {
      const Device* const device = FindBy(pod.node->offer.devices, &Device::id, share.id);
      const MiB memory = MemoryOf(share, device);
      if (device != nullptr) {
        total += OnOneDevice(request, *device, memory, share.cus);
        continue;
      }
      const Device stand_in{.cus = request.cus.value_or(Cus{100})};
      total += OnOneDevice(request, stand_in, memory, request.CusOn(stand_in));
    }
    peak.Add(pod.allocations[i].role, total);
  }
  return {*pod.requirements, peak.Get()};
}

std::int64_t Cost::In(const Account& account) const {
  if (account.is_gpu())
    return gpus_[static_cast<size_t>(account.measure) - static_cast<size_t>(Measure::kSlots)];
  if (account.measure == Measure::kPods) return 1;
  const std::int64_t* const amount = Find(requirements_->requests, account.resource);
  return amount == nullptr ? 0 : *amount;
}

bool Cost::Touches(const Queue::Group& group) const {
  const std::vector<const Account*>& accounts = group.front().accounts;
  return std::any_of(accounts.begin(), accounts.end(), [&](const Account* account) {
    return account->is_gpu() ? requirements_->wants_devices() : In(*account) > 0;
  });
}

std::vector<Charge> ChargesOf(const PodInfo& pod, const QuotaTree& quotas) {
  std::vector<Charge> charges;
  if (pod.node == nullptr || pod.is_lost || pod.workload == nullptr ||
      pod.workload->queue == nullptr)
    return charges;
  const Queue& queue = *pod.workload->queue;
  // A ClusterQueue follows Kueue, which charges a pod's peak for all of its life.
  const Cost cost = Cost::Of(pod, pod.init_done && queue.source != Queue::Source::kKueue);
  for (const Queue::Group& group : queue.groups) {
    for (const Account* const account : OptionOf(pod, group, quotas).accounts) {
      if (const std::int64_t amount = cost.In(*account); amount > 0)
        charges.push_back({account, amount, pod.workload->assignment().is_preemptible});
    }
  }
  return charges;
}

}  // namespace amvgpu
