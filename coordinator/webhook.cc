#include "coordinator/webhook.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "model/names.h"
#include "policy/admission.h"

namespace amvgpu {
namespace {

std::string PointerStep(const std::string& key) {
  return absl::StrReplaceAll(key, {{"~", "~0"}, {"/", "~1"}});
}

json::array ToJsonPatch(const Admission& admission, const json::value& pod,
                        const std::string& scheduler) {
  json::array patch;
  const auto add = [&](const std::string& path, const std::string& value) {
    patch.push_back({{"op", "add"}, {"path", path}, {"value", value}});
  };
  if (admission.set_scheduler) add("/spec/schedulerName", scheduler);
  const size_t init_containers = AsArray(At(pod, {"spec", "initContainers"})).size();
  for (const size_t i : admission.give_one_card) {
    const bool is_init = i < init_containers;
    add(fmt::format("/spec/{}/{}/resources/limits/{}", is_init ? "initContainers" : "containers",
                    is_init ? i : i - init_containers, PointerStep(names::kGpu)),
        "1");
  }
  for (const std::string& key : admission.drop_annotations) {
    patch.push_back({{"op", "remove"}, {"path", "/metadata/annotations/" + PointerStep(key)}});
  }
  return patch;
}

}  // namespace

json::value Review(const json::value& review, const std::string& scheduler) {
  const json::value& pod = At(review, {"request", "object"});
  const StatusOr<Admission> admission = Admit(ReadPod(pod), scheduler);
  json::object response = {{"uid", AsString(At(review, {"request", "uid"}))},
                           {"allowed", admission.ok()}};
  if (admission.ok()) {
    response["warnings"] = ToJsonArray(admission->warnings);
    if (const json::array patch = ToJsonPatch(*admission, pod, scheduler); !patch.empty()) {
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
