#include "daemon/inventory/cdi.h"

#include "api/names.h"
#include "base/json.h"
#include "hardware/drm.h"

namespace amvgpu {
namespace {

std::string ShortName(const OfferedDevice& device) {
  return device.gpu.card_minor ? fmt::format("card{}", *device.gpu.card_minor)
                               : fmt::format("renderD{}", device.gpu.render_minor);
}

json::object Edits(const std::vector<std::string>& nodes) {
  json::array entries;
  for (const std::string& node : nodes) entries.push_back(CdiDeviceNode("/dev/" + node));
  return {{"deviceNodes", entries}};
}

}  // namespace

json::object CdiDeviceNode(const std::string& path) {
  return {{"path", path}, {"permissions", "rw"}};
}

std::string CdiName(const OfferedDevice& device) {
  return fmt::format("{}={}", names::kGpu, ShortName(device));
}

std::string CdiSpec(const Inventory& inventory) {
  json::array devices;
  for (const OfferedDevice& device : inventory) {
    // A lost GPU's numbers may belong to another by now.
    if (device.fault.empty())
      devices.push_back(
          {{"name", ShortName(device)}, {"containerEdits", Edits(DrmNodes(device.gpu))}});
  }
  return ToText({{"cdiVersion", kCdiVersion},
                 {"kind", names::kGpu},
                 {"devices", devices},
                 {"containerEdits", Edits({kKfdNode})}});
}

}  // namespace amvgpu
