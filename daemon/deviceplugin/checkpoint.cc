#include <absl/strings/escaping.h>

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>

#include "api/names.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "daemon/deviceplugin/records.h"
#include "daemon/deviceplugin/sockets.h"
#include "model/profile.h"
#include "proto/device_plugin.pb.h"

namespace amvgpu {
namespace {

constexpr size_t kLongestCheckpoint = 32 << 20;

// An answer that cannot be read comes out empty, and so fails only its own container's check.
Setup DecodeSetup(const std::string& base64) {
  std::string bytes;
  v1beta1::ContainerSetup stored;
  Setup setup;
  if (!absl::Base64Unescape(base64, &bytes) || !stored.ParseFromString(bytes)) return setup;
  setup.environment.insert(stored.environment().begin(), stored.environment().end());
  for (const auto& mount : stored.mounts())
    setup.mounts.push_back({mount.container_path(), mount.host_path(), mount.read_only()});
  for (const auto& device : stored.devices()) setup.device_nodes.push_back(device.host_path());
  for (const auto& device : stored.cdi_devices()) setup.cdi_names.push_back(device.name());
  return setup;
}

CheckpointEntry ReadEntry(const json::value& object) {
  CheckpointEntry entry{.pod_uid = AsString(At(object, {"PodUID"})),
                        .container = AsString(At(object, {"ContainerName"})),
                        .setup = DecodeSetup(AsString(At(object, {"AllocResp"}))),
                        .resource = AsString(At(object, {"ResourceName"}))};
  for (const auto& by_numa_node : AsObject(At(object, {"DeviceIDs"}))) {
    for (std::string& id : AsStrings(by_numa_node.value())) entry.slots.push_back(std::move(id));
  }
  return entry;
}

}  // namespace

StatusOr<Checkpoint> ReadCheckpoint(const std::string& kubelet_dir) {
  const std::string path = DevicePluginFolder(kubelet_dir) + "/kubelet_internal_checkpoint";
  const StatusOr<std::string> text = ReadFile(path, kLongestCheckpoint);
  if (text.status().code() == StatusCode::kNotFound) return Checkpoint();
  RETURN_IF_ERROR(text.status());
  json::monotonic_resource memory(2 * text->size());
  const StatusOr<json::value> file = ParseJson(*text, &memory);
  if (!file.ok() || !AsObject(At(*file, {"Data"})).contains("PodDeviceEntries")) {
    return Invalid("kubelet's checkpoint {} has a format that this release does not know", path);
  }
  Checkpoint checkpoint;
  for (const json::value& entry : AsArray(At(*file, {"Data", "PodDeviceEntries"}))) {
    const std::string resource = AsString(At(entry, {"ResourceName"}));
    if (resource == names::kGpu || IsProfileResource(resource))
      checkpoint.push_back(ReadEntry(entry));
  }
  return checkpoint;
}

StatusOr<Checkpoint> EntriesOf(Checkpoint entries, const SlotIds& slots) {
  std::erase_if(entries, [&](const CheckpointEntry& entry) {
    return !std::is_permutation(entry.slots.begin(), entry.slots.end(), slots.begin(), slots.end());
  });
  if (entries.empty())
    return Unavailable("kubelet's checkpoint names no pod for {}", Join(slots, ", "));
  return entries;
}

}  // namespace amvgpu
