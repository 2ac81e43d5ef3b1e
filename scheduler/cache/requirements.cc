#include "scheduler/cache/requirements.h"

#include "api/booking.h"
#include "api/names.h"
#include "api/requests.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

size_t HashOf(const PodRequirements& requirements) {
  size_t hash = 0;
  const auto mix = [&hash](size_t value) { hash = (hash ^ value) * 0x100000001b3; };
  const auto mix_texts = [&](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) mix(std::hash<std::string>()(text));
  };
  for (const auto& [name, amount] : requirements.requests) mix(amount);
  for (const auto& [role, request] : requirements.gpus.containers) {
    mix(request.devices);
    mix(request.memory.value_or(MiB{}).count);
    mix(request.cus ? request.cus->count : request.LeastCoreShare().count);
    for (const DeviceSelector& selector : request.selectors)
      mix(std::hash<std::string>()(selector.text()));
  }
  if (!requirements.shared_claims.empty())
    mix(std::hash<std::string>()(requirements.shared_claims));
  mix_texts(requirements.gpus.preferences.use_ids);
  for (const Requirement& requirement : requirements.rules.selector) mix_texts(requirement.values);
  for (const Selector& term : requirements.rules.affinity) {
    for (const Requirement& requirement : term) mix_texts(requirement.values);
  }
  return hash;
}

// No mistake in a bound pod may free its booking.
GpuRequests ReadWhatIsSound(const Pod& pod) {
  GpuRequests gpus;
  for (const Container& container : pod.containers) {
    gpus.containers.push_back({container.role, ReadRequest(container).value_or(Request{
                                                   .devices = WantsDevices(container) ? 1 : 0,
                                                   .of_claim = container.request.has_value()})});
  }
  return gpus;
}

}  // namespace

PodRequirements ReadRequirements(const ClusterPod& pod, const PlacementDefaults& defaults) {
  PodRequirements requirements{.slots = SlotsOf(pod),
                               .requests = pod.requests,
                               .resources = ResourceListOfPod(pod.requests),
                               .quota_scope = pod.quota_scope,
                               .rules = pod.rules,
                               .soft_constraints = pod.soft_constraints,
                               .by_claim = IsByClaim(pod),
                               .shared_claims = SharedClaimsOf(pod)};
  if (!requirements.wants_devices()) return requirements;
  StatusOr<GpuRequests> gpus = ReadGpuRequests(pod, defaults);
  requirements.validation_error = Message(gpus.status());
  for (const Container& container : pod.containers) {
    const auto is_for_limits = [](const ClaimUse& it) { return IsClaimForLimits({it.claim}); };
    if (container.by_claim && WantsDevices(container) &&
        FindIf(container.claims, is_for_limits) == nullptr)
      requirements.validation_error =
          fmt::format("container {}: only amvgpu's webhook may set {}; ask for {}", container.name,
                      names::kGpuByClaim, names::kGpu);
  }
  requirements.gpus = gpus.ok() ? *std::move(gpus) : ReadWhatIsSound(pod);
  if (!pod.node.empty() && !pod.can_be_moved) requirements.gpus.preferences = {};
  return requirements;
}

Allocations AlignBooking(const Allocations& booking, const PodRequirements& requirements) {
  const GpuRequests& gpus = requirements.own ? requirements.own->gpus : requirements.gpus;
  Allocations aligned = DecodeAllocations(EncodeBooking(booking), gpus).value_or(Allocations());
  for (size_t i = 0; i < aligned.size(); ++i) {
    if (std::ssize(aligned[i].shares) != gpus.containers[i].request.devices) return {};
  }
  return aligned;
}

PodRequirements PinnedTo(const MoveTarget& target, PodRequirements requirements) {
  requirements.pinned_node = target.node;
  requirements.gpus.preferences.use_ids = target.devices;
  return requirements;
}

ResourceQuotaLimit LimitThatWeKeep(ResourceQuotaLimit limit, bool by_claim) {
  if (!by_claim) limit.devices.reset();
  return limit;
}

Footprint FootprintOf(const PodRequirements& requirements, const Allocations& allocations,
                      const std::vector<Device>& devices, bool init_done) {
  Footprint footprint;
  for (const auto& [id, usage] : PeakUsage(allocations, devices, init_done)) {
    if (const Device* const device = FindBy(devices, &Device::id, id))
      footprint.devices.push_back({static_cast<size_t>(device - devices.data()), usage});
  }
  Peak<ResourceQuotaUse> use(init_done);
  for (size_t i = 0; i < allocations.size(); ++i) {
    const Request& request = requirements.gpus.containers[i].request;
    ResourceQuotaUse own;
    for (const DeviceShare& share : allocations[i].shares) {
      const Device* const device = FindBy(devices, &Device::id, share.id);
      own.memory += MemoryOf(share, device);
      if (share.cus > Cus{}) own.cores += request.AskedCoreShare(device);
      if (!request.of_claim) ++own.devices;
    }
    use.Add(allocations[i].role, own);
  }
  footprint.use = use.Get();
  return footprint;
}

std::shared_ptr<const PodRequirements> RequirementsPool::Intern(PodRequirements requirements) {
  const size_t hash = HashOf(requirements);
  for (auto [entry, end] = entries_.equal_range(hash); entry != end; ++entry) {
    if (*entry->second == requirements) return entry->second;
  }
  return entries_.emplace(hash, std::make_shared<const PodRequirements>(std::move(requirements)))
      ->second;
}

void RequirementsPool::ForgetUnused() {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

}  // namespace amvgpu
