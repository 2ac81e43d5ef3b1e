#include "coordinator/skew_check.h"

#include "model/versions.h"

namespace amvgpu {

SkewCheck::SkewCheck(const CoordinatorOptions& options, kube::Client& client)
    : options_(options), client_(client) {
  if (options.pod_name.empty()) return;
  readiness_ = Unavailable("kube-scheduler's version has not been checked yet");
  worker_.Start([this](const std::stop_token&) {
    const Status status = Check();
    problem_.Report(Message(status));
    return std::chrono::seconds(status.ok() ? 30 : 3);
  });
}

Status SkewCheck::Readiness() const {
  const std::lock_guard lock(mutex_);
  return readiness_;
}

Status SkewCheck::Check() {
  const std::string path = kube::PodPath({options_.settings.own_namespace, options_.pod_name});
  ASSIGN_OR_RETURN(const json::value pod, client_.Get(path, kube::Soon()));
  ASSIGN_OR_RETURN(const json::value server, client_.Get("/version", kube::Soon()));
  const std::string image = SchedulerImageOf(pod);
  const Skew skew = SkewBetween(image, AsString(At(server, {"gitVersion"})));
  Status verdict = skew.kind == Skew::Kind::kUnsupported
                       ? Unavailable("{}; {}", skew.description, skew.Fix())
                       : OkStatus();
  {
    const std::lock_guard lock(mutex_);
    readiness_ = verdict;
  }
  if (verdict.ok() || !options_.corrects_scheduler_image) return verdict;

  // Only the pod is changed, so a GitOps tool sees no drift in the Deployment.
  const std::string right_image = WithTag(image, skew.right_tag);
  log::Info("{}; changing this pod's kube-scheduler to {}", skew.description, right_image);
  json::value patch;
  patch.emplace_object()["spec"].emplace_object()["containers"].emplace_array().push_back(
      json::object{{"name", kSchedulerContainer}, {"image", right_image}});
  RETURN_IF_ERROR(client_.StrategicPatch(path, patch, kube::Soon()).status());
  return verdict;
}

}  // namespace amvgpu
