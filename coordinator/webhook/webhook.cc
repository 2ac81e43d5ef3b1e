#include "coordinator/webhook/webhook.h"

#include <absl/strings/escaping.h>

#include "api/names.h"
#include "coordinator/webhook/pod_patch.h"
#include "kube/paths.h"
#include "scheduler/cache/survey.h"
#include "scheduler/decide/gating.h"

namespace amvgpu {
namespace {

json::value Answer(const json::value& review, const Status& status, json::object response = {}) {
  response["uid"] = AsString(At(review, {"request", "uid"}));
  response["allowed"] = status.ok();
  if (!status.ok()) response["status"] = {{"code", 403}, {"message", Message(status)}};
  return {{"apiVersion", "admission.k8s.io/v1"},
          {"kind", "AdmissionReview"},
          {"response", std::move(response)}};
}

json::value Allow(const json::value& review, const json::array& patch,
                  const std::vector<std::string>& warnings) {
  json::object response = {{"warnings", ToJsonArray(warnings)}};
  if (!patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = absl::Base64Escape(ToText(patch));
  }
  return Answer(review, OkStatus(), std::move(response));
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

json::value Review(SharedScheduler& scheduler, const ClaimStore& claims,
                   const json::value& review) {
  const json::value& object = At(review, {"request", "object"});
  ClusterPod pod = ReadClusterPod(object);
  pod.name.ns = AsString(At(review, {"request", "namespace"}));
  const ClaimLookup lookup = claims.LookupIn(pod.name.ns, After(std::chrono::seconds(4)));
  // This reads the objects, so that the decision waits for none while it holds the lock.
  if (scheduler.settings().delivery == Delivery::kDra) ResolveClaims(pod, lookup).IgnoreError();
  const StatusOr<PodMutation> mutation =
      scheduler.Peek([&](const Cache& cache) { return ReviewNewPod(cache, pod, lookup); });
  if (!mutation.ok()) return Answer(review, mutation.status());
  const std::string unique = AsString(At(review, {"request", "uid"})).substr(0, 8);
  return Allow(review, ToJsonPatch(*mutation, object, pod, unique), mutation->warnings);
}

json::value ReviewUpdate(const json::value& review) {
  const json::value& request = At(review, {"request"});
  return Allow(review, KeepChangesPatch(At(request, {"object"}), At(request, {"oldObject"})), {});
}

json::value ReviewClaim(const json::value& review) {
  const json::value& object = At(review, {"request", "object"});
  const std::string sizes = EncodeCapacityRequests(object);
  return Allow(
      review,
      sizes.empty() ? json::array() : AnnotationsPatch({{names::kClaimSizes, sizes}}, object), {});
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
