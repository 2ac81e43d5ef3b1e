// What kubelet has stored of the devices that it gave to containers, from us or another plugin.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "api/names.h"
#include "base/status.h"

namespace amvgpu {

using SlotIds = std::vector<std::string>;

// What a container starts with.
struct Setup {
  struct Mount {
    std::string container_path;
    std::string host_path;
    bool read_only = true;
  };

  std::map<std::string, std::string> environment;
  std::vector<Mount> mounts;
  std::vector<std::string> device_nodes;  // the same path on the node and inside
  std::vector<std::string> cdi_names;

  // An answer with no device, for a container that must never start. kubelet's checkpoint keeps
  // the reason in it. After a rollback, 0.2.0 refuses it too, for the mount of a grant's folder
  // that has no grant.
  static Setup Refusing(const std::string& reason, const std::string& grant_folder) {
    return {{{kRefusalVariable, reason}}, {{"/run/amvgpu", grant_folder}}};
  }
  bool refuses() const { return environment.contains(kRefusalVariable); }
  const std::string& refusal() const { return environment.at(kRefusalVariable); }

  static constexpr const char* kRefusalVariable = "AMVGPU_REFUSED";
};

// From kubelet's checkpoint, which it rewrites after each container's Allocate.
struct CheckpointEntry {
  std::string pod_uid;
  std::string container;
  SlotIds slots;
  Setup setup;  // the answer that kubelet reuses at each restart
  std::string resource = names::kGpu;
};

using Checkpoint = std::vector<CheckpointEntry>;

using CheckpointReader = std::function<StatusOr<Checkpoint>()>;

// Whether kubelet has given the pod devices. One that we keep from starting has only slots.
bool HasDevices(const Checkpoint& checkpoint, const std::string& pod_uid);

}  // namespace amvgpu
