#include "coordinator/webhook/pod_patch.h"

#include <absl/strings/str_replace.h>

#include <set>

#include "api/names.h"
#include "api/preload.h"
#include "api/requests.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

std::string PointerStep(const std::string& key) {
  return absl::StrReplaceAll(key, {{"~", "~0"}, {"/", "~1"}});
}

std::string AnnotationPath(const std::string& key) {
  return "/metadata/annotations/" + PointerStep(key);
}

json::object AddAt(const std::string& path, json::value value) {
  return {{"op", "add"}, {"path", path}, {"value", std::move(value)}};
}

json::object RemoveAt(const std::string& path) { return {{"op", "remove"}, {"path", path}}; }

struct PartOfPod {
  std::string path;
  const json::value& object;
};

// `position` is as in Pod::containers.
PartOfPod ContainerFieldAt(const json::value& pod, size_t position, const char* field) {
  const size_t init_containers = AsArray(At(pod, {"spec", "initContainers"})).size();
  const char* const list = position < init_containers ? "initContainers" : "containers";
  const size_t index = position < init_containers ? position : position - init_containers;
  return {fmt::format("/spec/{}/{}/{}", list, index, field),
          At(AsArray(At(pod, {"spec", list})).at(index), {field})};
}

PartOfPod ResourcesAt(const json::value& pod, size_t position) {
  return ContainerFieldAt(pod, position, "resources");
}

void PatchLimits(const PodMutation& mutation, const json::value& pod, json::array& patch) {
  std::set<size_t> given_limits;
  for (const auto& [container, name, value] : mutation.add_limits) {
    const auto [path, resources] = ResourcesAt(pod, container);
    if (At(resources, {"limits"}).is_null() && given_limits.insert(container).second)
      patch.push_back(AddAt(path + "/limits", json::object()));
    patch.push_back(AddAt(path + "/limits/" + PointerStep(name), json::string(value)));
  }
  for (const auto& [container, name, value] : mutation.drop_limits) {
    const std::string path = ResourcesAt(pod, container).path;
    patch.push_back(RemoveAt(path + "/limits/" + PointerStep(name)));
    // The API server has copied it there.
    patch.push_back(RemoveAt(path + "/requests/" + PointerStep(name)));
  }
}

// A copied pod names its original's claims.
json::array WithoutClaimsForLimits(const json::value& claims) {
  json::array kept;
  for (const json::value& claim : AsArray(claims)) {
    if (!IsClaimForLimits({AsString(At(claim, {"name"}))})) kept.push_back(claim);
  }
  return kept;
}

std::string NewClaimName(const json::value& pod, const std::string& container,
                         const std::string& unique) {
  constexpr size_t kLongestStem = 100;
  const json::value& name = At(pod, {"metadata", "name"});
  std::string stem = AsString(name.is_null() ? At(pod, {"metadata", "generateName"}) : name)
                         .substr(0, kLongestStem);
  stem.erase(stem.find_last_not_of(".-") + 1);
  return fmt::format("{}-{}-{}", stem, container, unique);
}

void PatchClaims(const PodMutation& mutation, const json::value& pod, const Pod& admitted,
                 const std::string& unique, json::array& patch) {
  if (mutation.add_claims.empty() && FindIf(admitted.claims, IsClaimForLimits) == nullptr) return;
  json::array of_pod = WithoutClaimsForLimits(At(pod, {"spec", "resourceClaims"}));
  for (size_t i = 0; i < admitted.containers.size() && !admitted.containers[i].request; ++i) {
    const auto [path, resources] = ResourcesAt(pod, i);
    json::array uses = WithoutClaimsForLimits(At(resources, {"claims"}));
    if (Contains(mutation.add_claims, i)) {
      uses.push_back(json::object{{"name", ClaimNameFor(i)}});
      of_pod.push_back(
          {{"name", ClaimNameFor(i)},
           {"resourceClaimName", NewClaimName(pod, admitted.containers[i].name, unique)}});
    }
    if (uses != AsArray(At(resources, {"claims"})))
      patch.push_back(AddAt(path + "/claims", std::move(uses)));
  }
  patch.push_back(AddAt("/spec/resourceClaims", std::move(of_pod)));
}

bool AsksForSlice(const Container& container) {
  const Request request = ReadRequest(container).value_or(Request());
  return request.devices > 0 && request.has_size();
}

// The containers that share a claim share its CDI spec, which can leave LD_PRELOAD alone only if
// every one of them sets it. So those get the variable even if they have no library of their own.
void PatchPreloads(const json::value& pod, const Pod& admitted, json::array& patch) {
  for (size_t i = 0; i < admitted.containers.size() && !admitted.containers[i].request; ++i) {
    const Container& container = admitted.containers[i];
    const PartOfPod env = ContainerFieldAt(pod, i, "env");
    const bool claims_slice = std::ranges::any_of(admitted.containers, [&](const Container& entry) {
      return UsesRequest(container, entry) && AsksForSlice(entry);
    });
    if (!container.preloads_hook &&
        (claims_slice || (SetsPreload(AsArray(env.object)) && AsksForSlice(container))))
      patch.push_back(AddAt(env.path, WithHookPreloaded(AsArray(env.object))));
  }
}

// The API server asks for KeepChangesPatch only for such pods. It tests a label at almost no cost,
// but converts the whole pod to test anything else.
void LabelAsPatched(const json::value& pod, json::array& patch) {
  if (At(pod, {"metadata", "labels"}).is_null())
    patch.push_back(AddAt("/metadata/labels", json::object()));
  patch.push_back(AddAt("/metadata/labels/" + PointerStep(names::kPatched), "true"));
}

}  // namespace

json::array AnnotationsPatch(const StringMap& annotations, const json::value& object) {
  json::array patch;
  if (!annotations.empty() && At(object, {"metadata", "annotations"}).is_null())
    patch.push_back(AddAt("/metadata/annotations", json::object()));
  for (const auto& [key, value] : annotations)
    patch.push_back(AddAt(AnnotationPath(key), json::string(value)));
  return patch;
}

json::array ToJsonPatch(const PodMutation& mutation, const json::value& object, const Pod& admitted,
                        const std::string& unique) {
  json::array patch = AnnotationsPatch(mutation.add_annotations, object);
  for (const std::string& key : mutation.drop_annotations)
    patch.push_back(RemoveAt(AnnotationPath(key)));
  if (mutation.set_scheduler)
    patch.push_back(AddAt("/spec/schedulerName", json::string(admitted.scheduler)));
  PatchLimits(mutation, object, patch);
  PatchClaims(mutation, object, admitted, unique, patch);
  const size_t before_preloads = patch.size();
  PatchPreloads(object, admitted, patch);
  if (patch.size() > before_preloads || !mutation.drop_limits.empty())
    LabelAsPatched(object, patch);
  json::array gates = AsArray(At(object, {"spec", "schedulingGates"}));
  if (mutation.add_gate) gates.push_back(json::object{{"name", names::kGate}});
  if (mutation.add_claims_gate) gates.push_back(json::object{{"name", names::kClaimsGate}});
  if (mutation.add_gate || mutation.add_claims_gate)
    patch.push_back(AddAt("/spec/schedulingGates", std::move(gates)));
  return patch;
}

json::array KeepChangesPatch(const json::value& object, const json::value& stored) {
  const auto count = [](const json::value& pod) {
    return AsArray(At(pod, {"spec", "initContainers"})).size() +
           AsArray(At(pod, {"spec", "containers"})).size();
  };
  json::array patch;
  for (size_t i = 0; i < count(object) && count(object) == count(stored); ++i) {
    const PartOfPod env = ContainerFieldAt(object, i, "env");
    const json::value& stored_env = ContainerFieldAt(stored, i, "env").object;
    if (env.object != stored_env && UndoesOnlyTheHook(AsArray(env.object), AsArray(stored_env)))
      patch.push_back(AddAt(env.path, stored_env));
    const PartOfPod resources = ResourcesAt(object, i);
    const json::value& renamed = At(ResourcesAt(stored, i).object, {"limits", names::kGpuByClaim});
    for (const char* list : {"limits", "requests"}) {
      if (!renamed.is_null() && At(resources.object, {list, names::kGpu}) == renamed)
        patch.push_back(
            RemoveAt(fmt::format("{}/{}/{}", resources.path, list, PointerStep(names::kGpu))));
    }
  }
  if (!patch.empty()) LabelAsPatched(object, patch);  // the manifest may have removed all labels
  return patch;
}

}  // namespace amvgpu
