#include "coordinator/webhook.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "model/names.h"
#include "policy/gate.h"

namespace amvgpu {
namespace {

std::string PointerStep(const std::string& key) {
  return absl::StrReplaceAll(key, {{"~", "~0"}, {"/", "~1"}});
}

json::array ToJsonPatch(const Admission& admission, const json::value& object,
                        const Pod& admitted) {
  json::array patch;
  const auto add = [&](const std::string& path, json::value value) {
    patch.push_back({{"op", "add"}, {"path", path}, {"value", std::move(value)}});
  };
  if (admission.set_scheduler) add("/spec/schedulerName", json::string(admitted.scheduler));
  const size_t init_containers = AsArray(At(object, {"spec", "initContainers"})).size();
  for (const auto& [i, name, value] : admission.add_limits) {
    const bool is_init = i < init_containers;
    add(fmt::format("/spec/{}/{}/resources/limits/{}", is_init ? "initContainers" : "containers",
                    is_init ? i : i - init_containers, PointerStep(name)),
        json::string(value));
  }
  for (const std::string& key : admission.drop_annotations) {
    patch.push_back({{"op", "remove"}, {"path", "/metadata/annotations/" + PointerStep(key)}});
  }
  if (admission.add_gate) {
    json::array gates = AsArray(At(object, {"spec", "schedulingGates"}));
    gates.push_back(json::object{{"name", names::kGate}});
    add("/spec/schedulingGates", std::move(gates));
  }
  return patch;
}

}  // namespace

json::value Review(SharedCluster& cluster, const json::value& review) {
  const json::value& object = At(review, {"request", "object"});
  ClusterPod pod = ReadClusterPod(object);
  pod.name.ns = AsString(At(review, {"request", "namespace"}));
  const StatusOr<Admission> admission = Receive(*cluster.Lock(), pod);
  json::object response = {{"uid", AsString(At(review, {"request", "uid"}))},
                           {"allowed", admission.ok()}};
  if (admission.ok()) {
    response["warnings"] = ToJsonArray(admission->warnings);
    if (const json::array patch = ToJsonPatch(*admission, object, pod); !patch.empty()) {
      response["patchType"] = "JSONPatch";
      response["patch"] = absl::Base64Escape(ToText(patch));
    }
  } else {
    response["status"] = {{"code", 403}, {"message", Message(admission.status())}};
  }
  return {
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}};
}

}  // namespace amvgpu
