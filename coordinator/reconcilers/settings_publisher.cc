#include "coordinator/reconcilers/settings_publisher.h"

#include "api/names.h"

namespace amvgpu {

SettingsPublisher::SettingsPublisher(kube::Client& client, const PodName& own_pod,
                                     const Settings& settings) {
  if (own_pod.name.empty()) return;
  const json::value patch = kube::MetadataPatch({{names::kSettings, EncodeSettings(settings)}});
  worker_.Start([this, &client, own_pod, patch](const std::stop_token&) {
    const Status status = client.MergePatch(kube::PodPath(own_pod), patch, kube::Soon()).status();
    problem_.Report(Message(WithContext(status, "cannot publish the settings")));
    return std::chrono::seconds(status.ok() ? 600 : 3);
  });
}

}  // namespace amvgpu
