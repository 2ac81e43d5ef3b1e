#include "daemon/dra/cdi_specs.h"

#include "base/files.h"
#include "base/repairing_files.h"
#include "daemon/inventory/cdi.h"

namespace amvgpu {
namespace {

constexpr const char* kSliceKind = "amvgpu.io/slice";
constexpr std::string_view kSpecPrefix = "amvgpu.io-slice_";
constexpr std::string_view kSpecSuffix = ".json";

std::string SpecFileOf(const std::string& claim_id) {
  return fmt::format("{}{}{}", kSpecPrefix, claim_id, kSpecSuffix);
}

std::string CdiDeviceName(const std::string& claim_id, size_t slice) {
  return fmt::format("{}-{}", claim_id, slice);
}

json::object ContainerEdits(const CdiDevice& device) {
  json::array variables;
  for (const auto& [name, value] : device.setup.environment)
    variables.emplace_back(fmt::format("{}={}", name, value));
  json::array nodes;
  for (const std::string& path : device.setup.device_nodes) nodes.push_back(CdiDeviceNode(path));
  json::array mounts;
  for (const Setup::Mount& mount : device.setup.mounts) {
    mounts.push_back(json::object{
        {"hostPath", mount.host_path},
        {"containerPath", mount.container_path},
        {"options", ToJsonArray({"bind", mount.read_only ? "ro" : "rw", "nosuid", "nodev"})}});
  }
  json::object edits = {{"env", variables}, {"deviceNodes", nodes}};
  if (!mounts.empty()) edits["mounts"] = mounts;
  if (!device.hooks.empty()) edits["hooks"] = device.hooks;
  return edits;
}

}  // namespace

std::string ClaimCdiId(const std::string& claim_id, size_t slice) {
  return fmt::format("{}={}", kSliceKind, CdiDeviceName(claim_id, slice));
}

std::string EncodeClaimSpec(const std::string& claim_id, const std::vector<CdiDevice>& devices) {
  json::array entries;
  for (size_t i = 0; i < devices.size(); ++i) {
    entries.push_back(json::object{{"name", CdiDeviceName(claim_id, i)},
                                   {"containerEdits", ContainerEdits(devices[i])}});
  }
  return ToText({{"cdiVersion", kCdiVersion}, {"kind", kSliceKind}, {"devices", entries}});
}

StatusOr<bool> WriteClaimSpec(const std::string& folder, const std::string& claim_id,
                              const std::string& spec) {
  const std::string path = folder + "/" + SpecFileOf(claim_id);
  if (ReadRegularFile(path).value_or("") == spec) return false;
  RETURN_IF_ERROR(MakeFolders(folder));
  RETURN_IF_ERROR(EnsureFile(path, spec));
  return true;
}

Status RemoveClaimSpecsExcept(const std::string& folder, const std::set<std::string>& claim_ids) {
  std::set<std::string> kept;
  for (const std::string& id : claim_ids) kept.insert(SpecFileOf(id));
  Status outcome;
  for (const std::string& name : ListFolder(folder)) {
    if (name.starts_with(kSpecPrefix) && !kept.contains(name))
      outcome.Update(RemoveTree(fmt::format("{}/{}", folder, name)));
  }
  return outcome;
}

}  // namespace amvgpu
