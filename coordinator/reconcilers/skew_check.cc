#include "coordinator/reconcilers/skew_check.h"

#include "api/versions.h"

namespace amvgpu {

SkewCheck::SkewCheck(PodName own_pod, bool corrects_image, kube::Client& client)
    : own_pod_(std::move(own_pod)), corrects_image_(corrects_image), client_(client) {
  if (own_pod_.name.empty()) return;
  readiness_ = Unavailable("kube-scheduler's version has not been checked yet");
  worker_.Start([this](const std::stop_token&) {
    const Status status = Check();
    problem_.Report(Message(status));
    return std::chrono::seconds(status.ok() ? 30 : 3);
  });
}

Status SkewCheck::Readiness() const {
  const MutexLock lock(mutex_);
  return readiness_;
}

Status SkewCheck::Check() {
  const std::string path = kube::PodPath(own_pod_);
  ASSIGN_OR_RETURN(const json::value pod, client_.Get(path, kube::Soon()));
  ASSIGN_OR_RETURN(const json::value server, client_.Get("/version", kube::Soon()));
  const std::string image = SchedulerImageOf(pod);
  const std::string server_version = AsString(At(server, {"gitVersion"}));
  const Skew skew = SkewBetween(image, server_version);
  Status verdict = skew.kind == Skew::Kind::kUnsupported
                       ? Unavailable("{}; {}", skew.description, skew.Fix())
                       : OkStatus();
  {
    const MutexLock lock(mutex_);
    readiness_ = verdict;
  }
  const std::optional<KubeVersion> right = ParseKubeVersion(server_version);
  if (!right || !corrects_image_) return verdict;
  const std::string right_image = WithTag(image, right->Text());
  const bool is_guess = image.ends_with(".0");  // a registry's mirror may not even have it
  if (right_image == image || (verdict.ok() && !is_guess)) return verdict;

  // Only the pod is changed, so a GitOps tool sees no drift in the Deployment.
  log::Info("changing this pod's kube-scheduler from {} to {}", image, right_image);
  json::value patch;
  patch.emplace_object()["spec"].emplace_object()["containers"].emplace_array().push_back(
      json::object{{"name", kSchedulerContainer}, {"image", right_image}});
  RETURN_IF_ERROR(client_.StrategicPatch(path, patch, kube::Soon()).status());
  return verdict;
}

}  // namespace amvgpu
