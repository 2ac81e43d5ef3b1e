#include "api/pod.h"

#include "api/metadata.h"
#include "api/names.h"
#include "api/preload.h"
#include "base/collections.h"
#include "base/json.h"

namespace amvgpu {
namespace {

constexpr std::string_view kClaimForLimits = "amvgpu-gpu-";

StringMap ReadOwnKeys(const json::value& object) {
  StringMap tags;
  for (const auto& [key, value] : AsObject(object)) {
    if (key.starts_with("amd.com/") || key.starts_with("hami.io/") ||
        key.starts_with("amvgpu.io/")) {
      tags.emplace(key, value.is_string() ? AsString(value) : ToText(value));
    }
  }
  return tags;
}

Container ReadContainer(const json::value& object, Role role, const json::value& pod_security) {
  const json::value& security = At(object, {"securityContext"});
  const auto setting = [&](std::string_view key) -> const json::value& {
    return At(At(security, {key}).is_null() ? pod_security : security, {key});
  };
  Container container{.name = AsString(At(object, {"name"})),
                      .role = role,
                      .limits = ReadOwnKeys(At(object, {"resources", "limits"})),
                      .privileged = IsTrue(At(security, {"privileged"})),
                      .non_root = AsInteger(setting("runAsUser")).value_or(0) != 0 ||
                                  IsTrue(setting("runAsNonRoot")),
                      .preloads_hook = PreloadsHook(AsArray(At(object, {"env"})))};
  if (auto count = container.limits.extract(names::kGpuByClaim)) {
    container.by_claim = container.limits.emplace(names::kGpu, std::move(count.mapped())).second;
  }
  for (const json::value& use : AsArray(At(object, {"resources", "claims"})))
    container.claims.push_back({AsString(At(use, {"name"})), AsString(At(use, {"request"}))});
  const auto add_group = [&](const json::value& group) {
    if (const auto number = AsInteger(group)) container.groups.push_back(*number);
  };
  add_group(setting("runAsGroup"));
  add_group(At(pod_security, {"fsGroup"}));
  for (const json::value& group : AsArray(At(pod_security, {"supplementalGroups"})))
    add_group(group);
  return container;
}

std::vector<Container> ReadContainers(const json::value& spec) {
  const json::value& security = At(spec, {"securityContext"});
  std::vector<Container> containers;
  for (const json::value& object : AsArray(At(spec, {"initContainers"}))) {
    containers.push_back(ReadContainer(object, RoleOfInitContainer(object), security));
  }
  for (const json::value& object : AsArray(At(spec, {"containers"}))) {
    containers.push_back(ReadContainer(object, Role::kApp, security));
  }
  return containers;
}

void AddInitSizes(const std::string& annotation, std::vector<Container>& containers) {
  if (annotation.empty()) return;
  const json::value sizes = ParseJson(annotation).value_or(json::value());
  for (Container& container : containers) {
    for (const char* name : names::kSizes) {
      const json::value& size = At(sizes, {container.name, name});
      if (container.role != Role::kApp && !size.is_null() &&
          container.limits.emplace(name, AsText(size)).second)
        container.limits_in_annotation.emplace_back(name);
    }
  }
}

void AddStatuses(const json::value& status, std::vector<Container>& containers) {
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const json::value& entry : AsArray(At(status, {list}))) {
      const std::string id = AsString(At(entry, {"containerID"}));
      Container* const container =
          FindBy(containers, &Container::name, AsString(At(entry, {"name"})));
      if (container == nullptr) continue;
      container->runtime_id = id.substr(id.rfind('/') + 1);  // from such as "containerd://<id>"
      container->running = !At(entry, {"state", "running"}).is_null();
      container->has_ended = !At(entry, {"state", "terminated"}).is_null();
      container->waiting_reason = AsString(At(entry, {"state", "waiting", "reason"}));
      container->waiting_message = AsString(At(entry, {"state", "waiting", "message"}));
    }
  }
}

std::vector<PodClaim> ReadPodClaims(const json::value& spec, const json::value& status) {
  std::vector<PodClaim> claims;
  for (const json::value& it : AsArray(At(spec, {"resourceClaims"})))
    claims.push_back({AsString(At(it, {"name"})), AsString(At(it, {"resourceClaimName"})),
                      AsString(At(it, {"resourceClaimTemplateName"}))});
  for (const json::value& it : AsArray(At(status, {"resourceClaimStatuses"}))) {
    PodClaim* const claim = FindBy(claims, &PodClaim::name, AsString(At(it, {"name"})));
    if (claim != nullptr && claim->claim.empty())
      claim->claim = AsString(At(it, {"resourceClaimName"}));
  }
  return claims;
}

bool InitContainersSucceeded(const std::vector<Container>& containers, const json::value& status) {
  std::vector<std::string> succeeded;
  for (const json::value& entry : AsArray(At(status, {"initContainerStatuses"}))) {
    if (At(entry, {"state", "terminated", "exitCode"}) == 0)
      succeeded.push_back(AsString(At(entry, {"name"})));
  }
  for (const Container& container : containers) {
    if (container.role == Role::kInit && !Contains(succeeded, container.name)) return false;
  }
  return true;
}

}  // namespace

Role RoleOfInitContainer(const json::value& container) {
  return At(container, {"restartPolicy"}) == "Always" ? Role::kSidecar : Role::kInit;
}

Pod ReadPod(const json::value& object) {
  const json::value& metadata = At(object, {"metadata"});
  const json::value& spec = At(object, {"spec"});
  const json::value& status = At(object, {"status"});
  Pod pod{.uid = AsString(At(metadata, {"uid"})),
          .name = {AsString(At(metadata, {"namespace"})), AsString(At(metadata, {"name"}))},
          .annotations = ReadOwnKeys(At(metadata, {"annotations"})),
          .labels = ReadOwnKeys(At(metadata, {"labels"})),
          .containers = ReadContainers(spec),
          .node = AsString(At(spec, {"nodeName"})),
          .scheduler = AsString(At(spec, {"schedulerName"})),
          .has_controller = !ControllerOf(object).is_null(),
          .is_mirror = !At(metadata, {"annotations", "kubernetes.io/config.mirror"}).is_null(),
          .phase = AsString(At(status, {"phase"})),
          .reason = AsString(At(status, {"reason"})),
          .has_start_time = !At(status, {"startTime"}).is_null(),
          .deleting = !At(metadata, {"deletionTimestamp"}).is_null()};
  AddInitSizes(ValueOf(pod.annotations, names::kInitSizes), pod.containers);
  AddStatuses(status, pod.containers);
  pod.has_sandbox = At(FindCondition(object, "PodReadyToStartContainers"), {"status"}) == "True";
  pod.ready = At(FindCondition(object, "Ready"), {"status"}) == "True";
  pod.claims = ReadPodClaims(spec, status);
  if (const std::string* const text = Find(pod.annotations, names::kClaimRequests))
    SetClaimRequests(pod, DecodeClaimRequests(*text).value_or(ClaimRequests()));
  pod.init_done = InitContainersSucceeded(pod.containers, status);
  return pod;
}

void SetClaimRequests(Pod& pod, ClaimRequests claims) {
  std::erase_if(pod.containers, [](const Container& it) { return it.request.has_value(); });
  pod.constraints = std::move(claims.constraints);
  for (ClaimRequest& request : claims.requests) {
    const Container* const user = FindBy(pod.containers, &Container::name, request.container);
    if (user == nullptr) continue;
    Container entry = *user;
    entry.role = Role::kApp;  // a claim lasts as long as its pod
    entry.limits = {{names::kGpu, std::to_string(request.count)}};
    if (request.memory) entry.limits[names::kGpuMemory] = std::to_string(request.memory->count);
    if (request.cores) entry.limits[names::kGpuCores] = std::to_string(request.cores->count);
    entry.limits_in_annotation.clear();
    entry.by_claim = false;
    entry.request = std::move(request);
    pod.containers.push_back(std::move(entry));
  }
}

bool IsByClaim(const Pod& pod) {
  return std::ranges::any_of(pod.containers,
                             [](const Container& it) { return it.by_claim || it.request; });
}

bool HasOwnClaims(const Pod& pod) {
  return !pod.containers.empty() && pod.containers.back().request.has_value();
}

std::string ClaimNameFor(size_t container) {
  return std::string(kClaimForLimits) + std::to_string(container);
}

bool IsClaimForLimits(const PodClaim& claim) { return claim.name.starts_with(kClaimForLimits); }

const PodClaim* FindForeignClaim(const Pod& pod) {
  return FindIf(pod.claims, [&](const PodClaim& claim) {
    return !IsClaimForLimits(claim) &&
           std::ranges::none_of(pod.containers, [&](const Container& it) {
             return it.request && it.request->claim == claim.name;
           });
  });
}

std::string SharedClaimsOf(const Pod& pod) {
  std::string key;
  for (const Container& container : pod.containers) {
    if (container.by_claim) return "";
    if (!container.request) continue;
    const PodClaim* const claim = FindBy(pod.claims, &PodClaim::name, container.request->claim);
    if (claim == nullptr || !claim->template_name.empty()) return "";
    key += claim->claim + "/" + container.request->name + ";";
  }
  return key.empty() ? key : pod.name.ns + "/" + key;
}

bool UsesRequest(const Container& container, const Container& entry) {
  return entry.request && std::ranges::any_of(container.claims, [&](const ClaimUse& use) {
           return use.claim == entry.request->claim &&
                  (use.request.empty() || use.request == entry.request->name);
         });
}

Node ReadNode(const json::value& object) {
  const json::value& metadata = At(object, {"metadata"});
  return {.uid = AsString(At(metadata, {"uid"})),
          .name = AsString(At(metadata, {"name"})),
          .version = AsString(At(metadata, {"resourceVersion"})),
          .annotations = ReadOwnKeys(At(metadata, {"annotations"})),
          .allocatable = ReadOwnKeys(At(object, {"status", "allocatable"}))};
}

}  // namespace amvgpu
