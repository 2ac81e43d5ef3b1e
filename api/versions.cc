#include "api/versions.h"

#include "base/text.h"

namespace amvgpu {
namespace {

// The repository and the tag. A colon before the last slash belongs to the registry's port.
std::pair<std::string, std::string> SplitImage(const std::string& image) {
  const std::string name = image.substr(0, image.find('@'));
  const size_t colon = name.find(':', name.rfind('/') + 1);
  if (colon == std::string::npos) return {name, ""};
  return {name.substr(0, colon), name.substr(colon + 1)};
}

}  // namespace

std::optional<KubeVersion> ParseKubeVersion(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  const std::vector<std::string_view> parts =
      Split(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  const std::optional<int> minor = parts.size() < 2 ? std::nullopt : ParseNumber<int>(parts[1]);
  if (!minor || parts[0] != "1") return std::nullopt;
  return KubeVersion{*minor, parts.size() < 3 ? 0 : ParseNumber<int>(parts[2]).value_or(0)};
}

std::string SchedulerImageOf(const json::value& pod) {
  for (const json::value& container : AsArray(At(pod, {"spec", "containers"}))) {
    if (At(container, {"name"}) == kSchedulerContainer) return AsString(At(container, {"image"}));
  }
  return "";
}

std::string WithTag(const std::string& image, const std::string& tag) {
  return SplitImage(image).first + ":" + tag;
}

std::string Skew::Fix() const {
  return fmt::format(
      "run helm upgrade with an empty coordinator.kubeScheduler.image.tag; if you render the chart "
      "yourself, give --kube-version {}",
      right_tag);
}

Skew SkewBetween(const std::string& scheduler_image, const std::string& server_version) {
  const std::optional<KubeVersion> scheduler = ParseKubeVersion(SplitImage(scheduler_image).second);
  const std::optional<KubeVersion> server = ParseKubeVersion(server_version);
  if (!scheduler || !server || scheduler->minor == server->minor) return {};
  const bool is_at_limit = server->minor - scheduler->minor == 1;
  return {is_at_limit ? Skew::Kind::kAtLimit : Skew::Kind::kUnsupported,
          fmt::format("version skew: kube-scheduler is {} and the API server is {}, {}",
                      scheduler->Text(), server->Text(),
                      is_at_limit ? "so the cluster's next upgrade would stop the coordinator"
                                  : "which Kubernetes does not support"),
          server->Text()};
}

}  // namespace amvgpu
