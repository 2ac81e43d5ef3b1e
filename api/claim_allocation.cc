#include "api/claim_allocation.h"

#include <algorithm>
#include <functional>

#include "api/names.h"
#include "api/requests.h"
#include "base/collections.h"
#include "model/attributes.h"

namespace amvgpu {
namespace {

// With it, Kubernetes clears the allocation after the claim's last pod.
constexpr const char* kClaimFinalizer = "resource.kubernetes.io/delete-protection";
constexpr const char* kPlaceholderPool = "amvgpu";
constexpr const char* kPlaceholderDevice = "booked";

json::object ClaimForLimits(const Pod& pod, const std::string& name, int count) {
  const json::object owner = {{"apiVersion", "v1"},
                              {"kind", "Pod"},
                              {"name", pod.name.name},
                              {"uid", pod.uid},
                              {"controller", true}};
  const json::object request = {
      {"name", names::kRequestForLimits},
      {"exactly", {{"deviceClassName", names::kDriver}, {"count", count}}}};
  return {{"apiVersion", "resource.k8s.io/v1"},
          {"kind", "ResourceClaim"},
          {"metadata",
           {{"name", name},
            {"finalizers", ToJsonArray({kClaimFinalizer})},
            {"ownerReferences", json::array(1, owner)}}},
          {"spec", json::object{{"devices", json::object{{"requests", json::array(1, request)}}}}}};
}

// Describes the n-th device of the entry at a position in Pod::containers.
using DescribeDevice = std::function<json::object(size_t container, size_t n)>;

std::vector<ClaimAllocation> AllocateEachClaim(const Pod& pod, const DescribeDevice& describe) {
  std::vector<ClaimAllocation> allocations;
  for (const PodClaim& claim : pod.claims) {
    json::array results;
    for (size_t i = 0; i < pod.containers.size(); ++i) {
      const Container& it = pod.containers[i];
      const bool is_its_claim =
          it.request ? it.request->claim == claim.name
                     : it.by_claim && IsClaimForLimits(claim) &&
                           FindBy(it.claims, &ClaimUse::claim, claim.name) != nullptr;
      const int count = is_its_claim ? ReadRequest(it).value_or(Request()).devices : 0;
      // Limits may ask for more devices than a claim can list. The container gets them all.
      for (int n = 0; n < count && std::ssize(results) < kMaxDevicesPerClaim; ++n) {
        json::object result = describe(i, n);
        result["request"] = it.request ? it.request->name : names::kRequestForLimits;
        result["driver"] = names::kDriver;
        results.push_back(std::move(result));
      }
    }
    if (results.empty()) continue;
    ClaimAllocation& allocation = allocations.emplace_back(ClaimAllocation{claim.claim});
    if (IsClaimForLimits(claim))
      allocation.to_create = ClaimForLimits(pod, claim.claim, static_cast<int>(results.size()));
    allocation.allocation["devices"].emplace_object()["results"] = std::move(results);
  }
  return allocations;
}

std::vector<std::string> DevicesNamedIn(const json::value& allocation) {
  std::vector<std::string> devices;
  for (const json::value& it : AsArray(At(allocation, {"devices", "results"})))
    devices.push_back(AsString(At(it, {"pool"})) + "/" + AsString(At(it, {"device"})));
  return devices;
}

bool IsPlaceholder(const json::value& allocation) {
  return Contains(DevicesNamedIn(allocation),
                  fmt::format("{}/{}", kPlaceholderPool, kPlaceholderDevice));
}

}  // namespace

std::vector<ClaimAllocation> AllocationsOfClaims(const Pod& pod, const Allocations& booking,
                                                 const std::string& node,
                                                 const std::vector<Device>& devices) {
  int shares = 0;
  std::vector<ClaimAllocation> allocations =
      AllocateEachClaim(pod, [&](size_t container, size_t n) -> json::object {
        const DeviceShare& share = booking.at(container).shares.at(n);
        const Device* const device = FindBy(devices, &Device::id, share.id);
        // The API server keeps the last two only where DRAConsumableCapacity is on. A share's id
        // must be a UUID.
        return {{"pool", node},
                {"device", device == nullptr ? kPlaceholderDevice : DraNameOf(*device)},
                {"shareID", fmt::format("{}{:04x}", pod.uid.substr(0, 32), shares++)},
                {"consumedCapacity",
                 {{"memory", fmt::format("{}Mi", MemoryOf(share, device).count)},
                  {"computeUnits", std::to_string(share.cus.count)}}}};
      });
  const json::object name_is = {
      {"key", "metadata.name"}, {"operator", "In"}, {"values", ToJsonArray({node})}};
  const json::object term = {{"matchFields", json::array(1, name_is)}};
  for (ClaimAllocation& it : allocations)
    it.allocation["nodeSelector"].emplace_object()["nodeSelectorTerms"] = json::array(1, term);
  return allocations;
}

std::vector<ClaimAllocation> PlaceholdersForClaims(const Pod& pod) {
  return AllocateEachClaim(pod, [](size_t /*container*/, size_t /*n*/) -> json::object {
    return {{"pool", kPlaceholderPool}, {"device", kPlaceholderDevice}};
  });
}

StatusOr<std::optional<ClaimWrite>> NextClaimWrite(json::value claim, const Pod& pod,
                                                   const json::object& allocation,
                                                   const ClaimSharing& sharing) {
  if (!At(claim, {"metadata", "deletionTimestamp"}).is_null())
    return Unavailable("it is being deleted");
  json::object& object = claim.as_object();
  object["apiVersion"] = "resource.k8s.io/v1";
  object["kind"] = "ResourceClaim";
  if (auto finalizers = AsStrings(At(claim, {"metadata", "finalizers"}));
      !Contains(finalizers, kClaimFinalizer)) {
    finalizers.emplace_back(kClaimFinalizer);
    object["metadata"].as_object()["finalizers"] = ToJsonArray(finalizers);
    return ClaimWrite{std::move(claim)};
  }

  json::object status = AsObject(At(claim, {"status"}));
  json::array consumers = AsArray(At(claim, {"status", "reservedFor"}));
  const auto is_this_pod = [&](const json::value& it) {
    return AsString(At(it, {"uid"})) == pod.uid;
  };
  const json::value& present = At(claim, {"status", "allocation"});
  const json::value* const other = FindIf(consumers, [&](const json::value& it) {
    return !is_this_pod(it) && !Contains(sharing.followers, AsString(At(it, {"uid"})));
  });
  // kubelet prepares a claim once, so a pod with a booking of its own cannot join another's.
  const bool suits = sharing.takes_any_allocation ||
                     (other == nullptr && (DevicesNamedIn(present) == DevicesNamedIn(allocation) ||
                                           (IsPlaceholder(present) && !consumers.empty())));
  if (!present.is_null() && !suits) {
    if (other != nullptr)
      return Unavailable(
          "pod {} holds it. Pods can share ResourceClaims only if they name the same ones, and "
          "have no other GPU",
          AsString(At(*other, {"name"})));
    // It is from a Binding that failed. An allocation can only be cleared, not changed.
    object["status"] = json::object();
    return ClaimWrite{std::move(claim), /*is_status=*/true};
  }
  if (std::ranges::any_of(consumers, is_this_pod)) return std::nullopt;
  if (present.is_null()) status["allocation"] = allocation;
  consumers.push_back({{"resource", "pods"}, {"name", pod.name.name}, {"uid", pod.uid}});
  status["reservedFor"] = std::move(consumers);
  object["status"] = std::move(status);
  return ClaimWrite{std::move(claim), /*is_status=*/true};
}

}  // namespace amvgpu
