#include "daemon/dra/support.h"

#include <utility>

#include "api/versions.h"
#include "base/json.h"
#include "base/text.h"

namespace amvgpu {
namespace {

using MajorMinor = std::pair<int, int>;

constexpr MajorMinor kFirstWithCdi{1, 7};
constexpr MajorMinor kFirstWithCdiByDefault{2, 0};

// From such as "containerd://1.7.24" or "containerd://2.0.5-k3s1"; nothing for another runtime.
std::optional<MajorMinor> ContainerdVersion(std::string_view text) {
  constexpr std::string_view kPrefix = "containerd://";
  if (!text.starts_with(kPrefix)) return std::nullopt;
  text.remove_prefix(kPrefix.size());
  if (text.starts_with('v')) text.remove_prefix(1);
  const std::vector<std::string_view> parts = Split(text, '.');
  if (parts.size() < 2) return std::nullopt;
  const std::optional<int> first = ParseNumber<int>(parts[0]);
  const std::optional<int> second = ParseNumber<int>(parts[1]);
  if (!first || !second) return std::nullopt;
  return MajorMinor(*first, *second);
}

}  // namespace

Status CheckKubeletHasDra(const std::string& kubelet_version) {
  constexpr int kFirstMinor = 34;
  const std::optional<KubeVersion> version = ParseKubeVersion(kubelet_version);
  if (version && version->minor >= kFirstMinor) return OkStatus();
  return Invalid("DRA needs kubelet 1.{} or later, and this node has {}", kFirstMinor,
                 Quote(kubelet_version));
}

bool HasCdiSetting(const std::string& runtime_version) {
  const std::optional<MajorMinor> version = ContainerdVersion(runtime_version);
  return version && *version >= kFirstWithCdi;
}

StatusOr<bool> ReadCdiSetting(std::string_view config) {
  const json::value settings = ParseJson(config).value_or(json::value());
  const json::value& enabled = At(settings, {"enableCDI"});
  if (!enabled.is_bool()) return Unavailable("its answer has no enableCDI");
  return enabled.get_bool();
}

Status CheckRuntimeHasCdi(const std::string& runtime_version, const StatusOr<bool>& setting) {
  if (runtime_version.starts_with("cri-o://")) return OkStatus();
  const std::optional<MajorMinor> version = ContainerdVersion(runtime_version);
  if (!version) {
    return Error(StatusCode::kUnknown,
                 "the runtime {} is not known to have CDI; use containerd 1.7 or later, or CRI-O",
                 Quote(runtime_version));
  }
  if (*version < kFirstWithCdi) {
    return Error(
        StatusCode::kFailedPrecondition,
        "containerd {}.{} has no CDI; upgrade to containerd 2, or to 1.7 with enable_cdi = true",
        version->first, version->second);
  }
  if (setting.ok() && !*setting) {
    return Error(StatusCode::kFailedPrecondition,
                 "CDI is turned off in containerd; set enable_cdi = true in its CRI plugin's "
                 "configuration, and restart it");
  }
  if (setting.ok() || *version >= kFirstWithCdiByDefault) return OkStatus();
  return Error(
      StatusCode::kUnknown,
      "containerd {}.{} has CDI only with enable_cdi = true, and cannot be asked: {}. Give "
      "the plugin containerd's socket with --runtime-socket, or upgrade to containerd 2",
      version->first, version->second, Message(setting.status()));
}

}  // namespace amvgpu
