#include "console/live/helper_pod.h"

#include <absl/cleanup/cleanup.h>

#include <thread>

#include "console/manifests/manifests.h"
#include "kube/paths.h"

namespace amvgpu::console {

StatusOr<HelperPodReport> RunHelperPod(Session& session, const std::string& ns, json::object spec,
                                       const StringMap& annotations) {
  constexpr int kSeconds = 900;  // a ROCm image is large
  constexpr auto kToBePlaced = std::chrono::seconds(20);
  kube::Client& client = session.client();
  spec["restartPolicy"] = "Never";
  spec["activeDeadlineSeconds"] = kSeconds;  // so that it ends even if we are interrupted
  spec["automountServiceAccountToken"] = false;
  spec["tolerations"] = json::array({json::object{{"operator", "Exists"}}});
  const json::value wanted = {
      {"metadata", json::object{{"generateName", "amvgpu-doctor-"},
                                {"annotations", kube::ToJsonObject(annotations)}}},
      {"spec", std::move(spec)}};
  ASSIGN_OR_RETURN(const json::value created,
                   client.Post(kube::CollectionPath("Pod", ns), wanted, kube::Soon()));
  const std::string path = kube::PodPath({ns, NameOf(created)});
  const absl::Cleanup remove = [&] {
    client.Delete(path, json::object{{"gracePeriodSeconds", 1}}, kube::Soon()).IgnoreError();
  };

  for (const Deadline start = Clock::now(); Clock::now() < start + std::chrono::seconds(kSeconds);
       std::this_thread::sleep_for(Duration(250))) {
    ASSIGN_OR_RETURN(const json::value object, client.Get(path, kube::Soon()));
    const PodView pod = ReadPodView(object);
    if (pod.finished()) {
      const StatusOr<std::string> log =
          client.GetText(path + "/log?limitBytes=65536", kube::Soon());
      if (!log.ok() || log->empty())
        return Unavailable("its pod has left no log: {} {}", pod.message,
                           pod.troubles.empty() ? "" : pod.troubles[0].message);
      return HelperPodReport{pod.phase == "Succeeded", *log, pod.annotations};
    }
    if (!pod.troubles.empty() && pod.phase == "Pending")
      return Unavailable("its pod does not start: {}: {}", pod.troubles[0].reason,
                         pod.troubles[0].message);
    if (pod.node.empty() && Clock::now() > start + kToBePlaced)
      return Unavailable("its pod finds no room: {}", pod.condition.message.empty()
                                                          ? pod.scheduler_says
                                                          : pod.condition.message);
  }
  return Unavailable("its pod has not ended within {} seconds", kSeconds);
}

}  // namespace amvgpu::console
