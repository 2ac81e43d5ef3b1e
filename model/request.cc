#include "model/request.h"

#include <algorithm>

#include "api/names.h"
#include "api/quantity.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/profile.h"

namespace amvgpu {
namespace {

using OptionalCount = std::optional<std::int64_t>;

StatusOr<OptionalCount> ReadCount(const Container& container, const char* name, std::int64_t least,
                                  std::int64_t most) {
  const std::string* const text = Find(container.limits, name);
  if (text == nullptr) return OptionalCount();
  const StatusOr<std::int64_t> count = ParseQuantity(*text);
  if (!count.ok() || *count < least || *count > most) {
    return Invalid("{} must be a whole number from {} to {}, not {}", name, least, most,
                   Quote(*text));
  }
  return OptionalCount(*count);
}

// The API server takes "16Gi" as 17179869184, which would be that many MiB.
StatusOr<OptionalCount> ReadMemory(const Container& container) {
  const std::string& text = ValueOf(container.limits, names::kGpuMemory);
  const StatusOr<std::int64_t> count = ParseQuantity(text);
  if (count.ok() && *count > kMaxMiB) {
    return Invalid("{} counts MiB and takes no unit: write {}, not {}", names::kGpuMemory,
                   std::max(ToWholeMiB(Bytes{*count}), MiB{1}).count, text);
  }
  return ReadCount(container, names::kGpuMemory, 0, kMaxMiB);
}

StatusOr<Request> ReadLimits(const Container& container) {
  ASSIGN_OR_RETURN(const OptionalCount devices,
                   ReadCount(container, names::kGpu, 0, kMaxDevicesPerContainer));
  ASSIGN_OR_RETURN(const OptionalCount memory, ReadMemory(container));
  ASSIGN_OR_RETURN(const OptionalCount share,
                   ReadCount(container, names::kGpuMemoryPercent, 0, 100));
  ASSIGN_OR_RETURN(const OptionalCount cores, ReadCount(container, names::kGpuCores, 1, 100));
  Request request{.devices = static_cast<int>(devices.value_or(0))};
  if (memory.value_or(0) > 0) request.memory = MiB{*memory};
  if (share.value_or(0) > 0) request.memory_share = Percent{*share};
  if (cores) request.cores = Percent{*cores};
  return request;
}

std::int64_t SlotsIn(const StringMap& resources) {
  constexpr std::int64_t kMaxSlots = 1 << 20;  // keeps sums from overflowing
  const std::string* const slots = Find(resources, names::kGpu);
  return slots == nullptr ? 0 : std::min(ParseQuantity(*slots).value_or(0), kMaxSlots);
}

bool CountsGpus(const StringMap& resources) {
  return FindIf(resources, [](const auto& entry) {
           return (entry.first == names::kGpu || IsProfileResource(entry.first)) &&
                  ParseQuantity(entry.second).value_or(0) > 0;
         }) != nullptr;
}

}  // namespace

MiB Request::MemoryOn(const Device& device) const {
  if (memory) return *memory;
  if (!memory_share) return device.memory;
  return std::max(MiB{1}, MiB{device.memory.count * memory_share->count / 100});
}

Cus Request::CusOn(const Device& device) const {
  if (shares_compute) return {};
  const std::int64_t share = std::max<std::int64_t>(1, device.cus.count * CoreShare().count / 100);
  const std::int64_t in_wgps =
      (share + device.cus_per_wgp - 1) / device.cus_per_wgp * device.cus_per_wgp;
  return std::min(Cus{std::max<std::int64_t>(in_wgps, device.cu_unit)},
                  std::max(device.cus, Cus{1}));
}

StatusOr<Request> ReadRequest(const Container& container) {
  StatusOr<Request> request = ReadLimits(container);
  if (!request.ok()) return WithContext(request.status(), "container " + container.name);
  return request;
}

bool WantsDevices(const Container& container) { return SlotsIn(container.limits) > 0; }

bool WantsDevices(const Pod& pod) { return SlotsOf(pod) > 0; }

std::int64_t SlotsOf(const Pod& pod) {
  std::int64_t lasting = 0;
  std::int64_t peak = 0;
  for (const Container& container : pod.containers) {
    const std::int64_t running = lasting + SlotsIn(container.limits);
    peak = std::max(peak, running);
    if (container.role != Role::kInit) lasting = running;
  }
  return peak;
}

std::int64_t SlotsOf(const Node& node) { return SlotsIn(node.allocatable); }

bool AsksForGpus(const Pod& pod) {
  return FindIf(pod.containers, [](const Container& it) { return CountsGpus(it.limits); }) !=
         nullptr;
}

bool OffersGpus(const Node& node) { return CountsGpus(node.allocatable); }

}  // namespace amvgpu
