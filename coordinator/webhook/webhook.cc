#include "coordinator/webhook/webhook.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "api/names.h"
#include "kube/paths.h"
#include "scheduler/cache/survey.h"
#include "scheduler/decide/gating.h"

namespace amvgpu {
namespace {

std::string PointerStep(const std::string& key) {
  return absl::StrReplaceAll(key, {{"~", "~0"}, {"/", "~1"}});
}

json::array ToJsonPatch(const PodMutation& mutation, const json::value& object,
                        const Pod& admitted) {
  json::array patch;
  const auto add = [&](const std::string& path, json::value value) {
    patch.push_back({{"op", "add"}, {"path", path}, {"value", std::move(value)}});
  };
  if (mutation.set_scheduler) add("/spec/schedulerName", json::string(admitted.scheduler));
  const auto remove = [&](const std::string& path) {
    patch.push_back({{"op", "remove"}, {"path", path}});
  };
  const size_t init_containers = AsArray(At(object, {"spec", "initContainers"})).size();
  const auto path_of = [&](const PodMutation::Limit& limit, const char* list) {
    const bool is_init = limit.container < init_containers;
    return fmt::format("/spec/{}/{}/resources/{}/{}", is_init ? "initContainers" : "containers",
                       is_init ? limit.container : limit.container - init_containers, list,
                       PointerStep(limit.name));
  };
  for (const PodMutation::Limit& limit : mutation.add_limits)
    add(path_of(limit, "limits"), json::string(limit.value));
  for (const PodMutation::Limit& limit : mutation.drop_limits) {
    remove(path_of(limit, "limits"));
    remove(path_of(limit, "requests"));  // the API server has copied it there
  }
  const auto annotation = [](const std::string& key) {
    return "/metadata/annotations/" + PointerStep(key);
  };
  for (const std::string& key : mutation.drop_annotations) remove(annotation(key));
  if (!mutation.add_annotations.empty() && At(object, {"metadata", "annotations"}).is_null())
    add("/metadata/annotations", json::object());
  for (const auto& [key, value] : mutation.add_annotations)
    add(annotation(key), json::string(value));
  if (mutation.add_gate) {
    json::array gates = AsArray(At(object, {"spec", "schedulingGates"}));
    gates.push_back(json::object{{"name", names::kGate}});
    add("/spec/schedulingGates", std::move(gates));
  }
  return patch;
}

json::value Answer(const json::value& review, const Status& status, json::object response = {}) {
  response["uid"] = AsString(At(review, {"request", "uid"}));
  response["allowed"] = status.ok();
  if (!status.ok()) response["status"] = {{"code", 403}, {"message", Message(status)}};
  return {{"apiVersion", "admission.k8s.io/v1"},
          {"kind", "AdmissionReview"},
          {"response", std::move(response)}};
}

// Projects are read afresh: of two in one file, the watch may not have brought the first.
Status ReviewProject(kube::Client& client, SharedScheduler& shared, const Project& project) {
  Projects projects;
  const auto keep = [&](const json::value& object) {
    projects[AsString(At(object, {"metadata", "name"}))] = ReadProject(object);
  };
  RETURN_IF_ERROR(
      client.List(kube::CollectionPath("Project"), keep, After(std::chrono::seconds(8))).status());
  if (shared.settings().Exempts(project.name))
    return Invalid("no quota can govern the namespace {}; choose another name", project.name);
  return CheckProject(project, std::move(projects), SurveyCapacity(shared.Lock()->cache()));
}

}  // namespace

json::value Review(SharedScheduler& scheduler, const json::value& review) {
  const json::value& object = At(review, {"request", "object"});
  ClusterPod pod = ReadClusterPod(object);
  pod.name.ns = AsString(At(review, {"request", "namespace"}));
  const StatusOr<PodMutation> mutation = ReviewNewPod(scheduler.Lock()->cache(), pod);
  if (!mutation.ok()) return Answer(review, mutation.status());
  json::object response = {{"warnings", ToJsonArray(mutation->warnings)}};
  if (const json::array patch = ToJsonPatch(*mutation, object, pod); !patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = absl::Base64Escape(ToText(patch));
  }
  return Answer(review, OkStatus(), std::move(response));
}

json::value ReviewQuota(kube::Client& client, SharedScheduler& scheduler,
                        const json::value& review) {
  const json::value& object = At(review, {"request", "object"});
  if (At(object, {"kind"}) == "Project")
    return Answer(review, ReviewProject(client, scheduler, ReadProject(object)));
  const std::string validation_error = ReadClusterQueue(object).validation_error;
  return Answer(review, validation_error.empty() ? OkStatus() : Invalid("{}", validation_error));
}

}  // namespace amvgpu
