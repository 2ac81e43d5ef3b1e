// The device plugin API's three questions about a container, free of gRPC.
#pragma once

#include <map>
#include <string>
#include <vector>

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

// kubelet names no pod in any of these calls. Implementations are thread-safe.
class Allocator {
 public:
  virtual ~Allocator() = default;

  // `count` of the available slots, the required ones among them.
  virtual SlotIds Prefer(const SlotIds& available, const SlotIds& required, size_t count) = 0;

  // kubelet admits no other pod meanwhile, and an error fails this one for good.
  virtual StatusOr<Setup> Allocate(const SlotIds& slots) = 0;

  // Comes before each start of a container. kubelet retries after an error.
  virtual Status PreStart(const SlotIds& slots) = 0;
};

}  // namespace amvgpu
