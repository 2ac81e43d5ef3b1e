#include "api/resource_claim.h"

#include <algorithm>
#include <set>

#include "api/names.h"
#include "api/quantity.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/cu_set.h"
#include "model/request.h"

namespace amvgpu {
namespace {

constexpr int kCapacityRequestsVersion = 1;

// A template has the claim's spec within its own.
const json::value& DevicesOfClaim(const json::value& object) {
  const json::value& of_template = At(object, {"spec", "spec", "devices"});
  return of_template.is_null() ? At(object, {"spec", "devices"}) : of_template;
}

json::object CapacitiesByRequest(const json::value& object) {
  json::object capacities;
  for (const json::value& request : AsArray(At(DevicesOfClaim(object), {"requests"}))) {
    const json::object& capacity = AsObject(At(request, {"exactly", "capacity", "requests"}));
    if (!capacity.empty()) capacities[AsString(At(request, {"name"}))] = capacity;
  }
  return capacities;
}

// From the spec; else as our webhook has saved them; else as kubectl has, before our webhook was
// installed.
json::object CapacitiesAsWritten(const json::value& object) {
  const auto annotation = [&](std::string_view key) {
    return ParseJson(AsString(At(object, {"metadata", "annotations", key})))
        .value_or(json::value());
  };
  json::object capacities = CapacitiesByRequest(object);
  if (capacities.empty()) capacities = AsObject(At(annotation(names::kClaimSizes), {"requests"}));
  return capacities.empty()
             ? CapacitiesByRequest(annotation("kubectl.kubernetes.io/last-applied-configuration"))
             : capacities;
}

std::vector<std::string> SelectorsIn(const json::value& request_or_class) {
  std::vector<std::string> selectors;
  for (const json::value& selector : AsArray(At(request_or_class, {"selectors"})))
    selectors.push_back(AsString(At(selector, {"cel", "expression"})));
  return selectors;
}

struct DeviceClassUse {
  bool is_ours = false;
  const json::value* spec = nullptr;
};

StatusOr<DeviceClassUse> FindDeviceClass(const json::value& request, const ClaimLookup& lookup) {
  static const json::value no_spec;
  const std::string name = AsString(At(request, {"deviceClassName"}));
  const json::value* const object = lookup("DeviceClass", name);
  if (object == nullptr && name != names::kDriver)
    return Error(StatusCode::kNotFound, "DeviceClass {} does not exist", name);
  const json::value& spec = object == nullptr ? no_spec : At(*object, {"spec"});
  const auto names_driver = [](const std::string& it) {
    return it.find(fmt::format("\"{}\"", names::kDriver)) != std::string::npos ||
           it.find(fmt::format("'{}'", names::kDriver)) != std::string::npos;
  };
  return DeviceClassUse{name == names::kDriver ||
                            std::ranges::any_of(SelectorsIn(spec), names_driver) ||
                            std::ranges::any_of(SelectorsIn(request), names_driver),
                        &spec};
}

StatusOr<std::int64_t> ReadClaimSize(std::string_view name, const json::value& value,
                                     std::int64_t least, std::int64_t most) {
  const StatusOr<std::int64_t> size = ParseScaledQuantity(AsText(value), 0);
  if (size.ok() && *size >= least && *size <= most) return *size;
  return Invalid("{} must be from {} to {}, not {}", name, least, most, Quote(AsText(value)));
}

Status ReadParameters(const json::value& configs, ClaimRequest& request) {
  for (const json::value& config : AsArray(configs)) {
    const std::vector<std::string> requests = AsStrings(At(config, {"requests"}));
    if (At(config, {"opaque", "driver"}) != names::kDriver ||
        (!requests.empty() && !Contains(requests, request.name)))
      continue;
    const json::value& parameters = At(config, {"opaque", "parameters"});
    if (At(parameters, {"apiVersion"}) != "amvgpu.io/v1alpha1" ||
        At(parameters, {"kind"}) != "Slice")
      return Invalid(
          "opaque parameters of kind {} are not supported; remove them, or use apiVersion "
          "amvgpu.io/v1alpha1 and kind Slice",
          Quote(AsString(At(parameters, {"kind"}))));
    for (const auto& [key, value] : AsObject(parameters)) {
      if (key == "gpumem") {
        ASSIGN_OR_RETURN(request.memory.emplace().count,
                         ReadClaimSize("gpumem, in MiB,", value, 1, kMaxMiB));
      } else if (key == "gpucores") {
        ASSIGN_OR_RETURN(request.cores.emplace().count, ReadClaimSize("gpucores", value, 1, 100));
      } else if (key != "apiVersion" && key != "kind") {
        return Invalid("a Slice has no parameter {}; it has gpumem and gpucores", Quote(key));
      }
    }
  }
  return OkStatus();
}

Status ReadCapacityRequests(const json::value& capacity, ClaimRequest& request) {
  const std::string domain = std::string(names::kDriver) + "/";
  for (const auto& [key, value] : AsObject(capacity)) {
    const std::string_view name = key.starts_with(domain) ? key.substr(domain.size()) : key;
    if (name == "memory") {
      const std::int64_t mebibyte = ToBytes(MiB{1}).count;
      ASSIGN_OR_RETURN(const std::int64_t bytes,
                       ReadClaimSize("the capacity memory, in bytes as in 16Gi,", value, mebibyte,
                                     kMaxMiB * mebibyte));
      request.memory = MiB{(bytes + mebibyte - 1) / mebibyte};
    } else if (name == "computeUnits") {
      ASSIGN_OR_RETURN(request.cus.emplace().count,
                       ReadClaimSize("the capacity computeUnits", value, 1, kMaxCus));
      request.cores.reset();
    } else {
      return Invalid("the capacity {} cannot be requested; ask for memory and computeUnits",
                     Quote(key));
    }
  }
  return OkStatus();
}

// Nothing if it is for another driver.
StatusOr<std::optional<ClaimRequest>> ReadClaimRequest(const json::value& object,
                                                       const json::value& entry,
                                                       const ClaimLookup& lookup) {
  for (const json::value& alternative : AsArray(At(entry, {"firstAvailable"}))) {
    ASSIGN_OR_RETURN(const DeviceClassUse use, FindDeviceClass(alternative, lookup));
    if (use.is_ours)
      return Invalid(
          "firstAvailable is not supported; use exactly, and join the selectors with ||");
  }
  const json::value& exactly = At(entry, {"exactly"});
  if (exactly.is_null()) return std::nullopt;
  ASSIGN_OR_RETURN(const DeviceClassUse use, FindDeviceClass(exactly, lookup));
  if (!use.is_ours) return std::nullopt;

  const std::string mode = AsString(At(exactly, {"allocationMode"}));
  if (!mode.empty() && mode != "ExactCount")
    return Invalid("allocationMode {} is not supported; give a count", mode);
  if (IsTrue(At(exactly, {"adminAccess"})))
    return Invalid("adminAccess is not supported; mount the node's /dev/kfd and /dev/dri instead");
  ClaimRequest request{.name = AsString(At(entry, {"name"})), .selectors = SelectorsIn(*use.spec)};
  if (const json::value& count = At(exactly, {"count"}); !count.is_null()) {
    ASSIGN_OR_RETURN(const std::int64_t devices,
                     ReadClaimSize("count", count, 1, kMaxDevicesPerClaim));
    request.count = static_cast<int>(devices);
  }
  for (std::string& selector : SelectorsIn(exactly))
    request.selectors.push_back(std::move(selector));
  RETURN_IF_ERROR(ReadParameters(At(*use.spec, {"config"}), request));
  RETURN_IF_ERROR(ReadParameters(At(DevicesOfClaim(object), {"config"}), request));
  RETURN_IF_ERROR(ReadCapacityRequests(CapacitiesAsWritten(object)[request.name], request));
  return request;
}

Status AddClaim(const std::string& name, const json::value& object, const ClaimLookup& lookup,
                ResolvedClaims& resolved) {
  const json::value& devices = DevicesOfClaim(object);
  int our_devices = 0;
  bool has_foreign = false;
  for (const json::value& entry : AsArray(At(devices, {"requests"}))) {
    StatusOr<std::optional<ClaimRequest>> read = ReadClaimRequest(object, entry, lookup);
    RETURN_IF_ERROR(WithContext(read.status(), "request " + AsString(At(entry, {"name"}))));
    std::optional<ClaimRequest>& request = *read;
    has_foreign |= !request;
    if (!request) continue;
    request->claim = name;
    our_devices += request->count;
    resolved.ours.requests.push_back(*std::move(request));
  }
  // A claim with no request needs an allocation too, which kube-scheduler gives it.
  resolved.has_foreign |= our_devices == 0;
  if (our_devices == 0) return OkStatus();
  if (has_foreign)
    return Invalid("it asks {} and another driver for devices; give each driver a claim of its own",
                   names::kDriver);
  if (our_devices > kMaxDevicesPerClaim)
    return Invalid("it asks for more than {} devices; split it", kMaxDevicesPerClaim);
  for (const json::value& it : AsArray(At(devices, {"constraints"}))) {
    const std::string match = AsString(At(it, {"matchAttribute"}));
    const std::string distinct = AsString(At(it, {"distinctAttribute"}));
    if (match.empty() && distinct.empty())
      return Invalid("a constraint needs matchAttribute or distinctAttribute");
    resolved.ours.constraints.push_back(
        {name, AsStrings(At(it, {"requests"})), match.empty() ? distinct : match, match.empty()});
  }
  return OkStatus();
}

std::set<size_t> RequestsUsedBy(const Container& container,
                                const std::vector<ClaimRequest>& requests) {
  std::set<size_t> used;
  for (const ClaimUse& use : container.claims) {
    for (size_t i = 0; i < requests.size(); ++i) {
      if (use.claim == requests[i].claim &&
          (use.request.empty() || use.request == requests[i].name))
        used.insert(i);
    }
  }
  return used;
}

// A container has one limits file, so containers share all of their requests or none.
Status AssignToContainers(const Pod& pod, std::vector<ClaimRequest>& requests) {
  std::vector<const Container*> users;
  for (const Container& container : pod.containers) {
    if (!container.request) users.push_back(&container);
  }
  std::ranges::stable_sort(users, std::greater(), &Container::role);  // app containers first
  for (const Container* container : users) {
    const std::set<size_t> used = RequestsUsedBy(*container, requests);
    if (used.empty()) continue;
    const auto is_gpu_limit = [](const auto& it) {
      return it.first.starts_with(names::kGpu) && it.second != "0";
    };
    if (std::ranges::any_of(container->limits, is_gpu_limit))
      return Invalid("container {} has both a claim for GPUs and {} limits; keep one of them",
                     container->name, names::kGpu);
    if (container->privileged)
      return Invalid(
          "container {} is privileged, so it would see every GPU of the node; remove "
          "securityContext.privileged",
          container->name);
    // Claims are counted beside the app containers, and so not beside such an init container.
    const auto is_later_init_with_gpus = [&](const Container& it) {
      return &it > container && it.role == Role::kInit &&
             std::ranges::any_of(it.limits, is_gpu_limit);
    };
    if (const Container* const init = FindIf(pod.containers, is_later_init_with_gpus);
        init != nullptr && container->role == Role::kSidecar)
      return Invalid(
          "init container {} has {} limits beside the claim of sidecar {}; give it a claim too",
          init->name, names::kGpu, container->name);
    for (const size_t i : used) {
      std::string& owner = requests[i].container;
      if (owner.empty()) owner = container->name;
      if (RequestsUsedBy(*FindBy(pod.containers, &Container::name, owner), requests) != used)
        return Invalid(
            "containers {} and {} share only some of their GPU requests; let them share all or "
            "none",
            owner, container->name);
    }
  }
  if (const ClaimRequest* const unused = FindBy(requests, &ClaimRequest::container, ""))
    return Invalid("no container uses request {} of claim {}; name it in resources.claims",
                   unused->name, unused->claim);
  return OkStatus();
}

}  // namespace

StatusOr<ResolvedClaims> ResolveClaims(const Pod& pod, const ClaimLookup& lookup) {
  ResolvedClaims resolved;
  std::set<std::string> named;
  for (const PodClaim& claim : pod.claims) {
    if (IsClaimForLimits(claim)) continue;
    const bool has_template = !claim.template_name.empty();
    const std::string kind = has_template ? "ResourceClaimTemplate" : "ResourceClaim";
    const std::string& name = has_template ? claim.template_name : claim.claim;
    const json::value* const object = lookup(kind, name);
    if (object == nullptr) return Error(StatusCode::kNotFound, "{} {} does not exist", kind, name);
    const size_t before = resolved.ours.requests.size();
    RETURN_IF_ERROR(WithContext(AddClaim(claim.name, *object, lookup, resolved),
                                fmt::format("{} {}", kind, name)));
    if (!has_template && resolved.ours.requests.size() > before && !named.insert(name).second)
      return Invalid("spec.resourceClaims names ResourceClaim {} twice; keep one entry", name);
  }
  RETURN_IF_ERROR(AssignToContainers(pod, resolved.ours.requests));
  return resolved;
}

std::string EncodeCapacityRequests(const json::value& claim_or_template) {
  json::object capacities = CapacitiesByRequest(claim_or_template);
  return capacities.empty()
             ? ""
             : ToText({{"version", kCapacityRequestsVersion}, {"requests", std::move(capacities)}});
}

}  // namespace amvgpu
