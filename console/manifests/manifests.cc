#include "console/manifests/manifests.h"

#include <unistd.h>

#include <algorithm>

#include "api/names.h"
#include "api/owner.h"
#include "base/files.h"
#include "base/text.h"
#include "console/manifests/schema.h"
#include "console/manifests/yaml.h"
#include "model/owner_kinds.h"
#include "model/profile.h"

namespace amvgpu::console {
namespace {

constexpr size_t kLongestFile = 64 << 20;
constexpr size_t kLongestName = 253;

bool HoldsPods(const json::value& value) {
  for (const auto& [key, inner] : AsObject(value)) {
    if (key == "containers" || HoldsPods(inner)) return true;
  }
  for (const json::value& inner : AsArray(value)) {
    if (HoldsPods(inner)) return true;
  }
  return false;
}

// An object of any kind may own pods, and say something about their admission.
bool IsOwnerWorthKeeping(const json::value& object) {
  const json::value& name = At(object, {"metadata", "name"});
  return name.is_string() && !name.get_string().empty() && At(object, {"kind"}) != "ConfigMap" &&
         ReadOwner("", object) != Owner();
}

struct Collector {
  Status Add(json::value object, const std::string& place, std::string_view list_kind = "") {
    if (object.is_array()) return AddAll(object.get_array(), place, "");
    if (!object.is_object())
      return Invalid("{}: expected a Kubernetes object, not the text {}", place,
                     Quote(AsText(object)));
    if (!list_kind.empty()) object.get_object().emplace("kind", list_kind);
    std::string kind = AsString(At(object, {"kind"}));
    if (kind.empty()) return Invalid("{}: the object has no kind", place);
    if (json::value* const items = object.get_object().if_contains("items");
        items != nullptr && kind.ends_with("List")) {
      if (!items->is_array())
        return items->is_null() ? OkStatus() : Invalid("{}: {}: items must be a list", place, kind);
      return AddAll(items->get_array(), place,
                    kind.substr(0, kind.size() - std::string_view("List").size()));
    }
    RETURN_IF_ERROR(WithContext(CheckSpelling(kind), place));
    std::string name = AsText(At(object, {"metadata", "name"}));
    if (name.empty()) name = AsText(At(object, {"metadata", "generateName"}));
    const std::string named =
        fmt::format("{}: {} {}", place, kind.substr(0, kLongestName), Quote(name));
    if (!IsKnownKind(object)) {
      const json::value& spec = At(object, {"spec"});
      if ((HoldsPods(spec) || MentionsGpus(spec)) && kind != "CustomResourceDefinition")
        warnings.push_back(named + ": plan does not know this kind, so its pods are left out");
      if (IsOwnerWorthKeeping(object))
        manifests.push_back(
            {OwnerKindName(kind, AsString(At(object, {"apiVersion"}))), std::move(object), named});
      return OkStatus();
    }
    std::vector<std::string> own_warnings;
    RETURN_IF_ERROR(WithContext(Conform(object, own_warnings), named));
    if (name.empty() || name.size() > kLongestName)
      return Invalid("{}: {}: metadata.name must have 1 to {} characters", place, kind,
                     kLongestName);
    for (const std::string& warning : own_warnings)
      warnings.push_back(fmt::format("{}: {}", named, warning));
    manifests.push_back({std::move(kind), std::move(object), named});
    return OkStatus();
  }

  Status AddAll(json::array& items, const std::string& place, std::string_view kind) {
    for (size_t i = 0; i < items.size(); ++i)
      RETURN_IF_ERROR(Add(std::move(items[i]), fmt::format("{}: items[{}]", place, i), kind));
    return OkStatus();
  }

  std::vector<std::string>& warnings;
  std::vector<Manifest> manifests;
};

}  // namespace

bool MentionsGpus(const json::value& value) {
  const auto is_ours = [](std::string_view name) {
    return name.starts_with(names::kGpu) && !name.starts_with("amd.com/gpu.");  // not a node label
  };
  for (const auto& [key, inner] : AsObject(value)) {
    // These say where a pod may run, and any pod may have them.
    if (key == "tolerations" || key == "affinity" || key == "nodeSelector") continue;
    if (is_ours(key) || IsProfileResource(std::string(key)) || MentionsGpus(inner)) return true;
  }
  return std::ranges::any_of(AsArray(value), MentionsGpus) ||
         (value.is_string() && (is_ours(value.get_string()) || value == names::kDriver));
}

StatusOr<std::vector<Manifest>> ParseManifests(const std::string& file_name,
                                               const std::string& text,
                                               std::vector<std::string>& warnings) {
  StatusOr<std::vector<Document>> documents = ParseDocuments(text);
  if (!documents.ok()) return WithContext(documents.status(), file_name);
  if (documents->empty()) warnings.push_back(file_name + " holds no objects");
  Collector collector{warnings};
  for (Document& document : *documents)
    RETURN_IF_ERROR(collector.Add(std::move(document.value),
                                  fmt::format("{}: line {}", file_name, document.line)));
  return std::move(collector.manifests);
}

StatusOr<std::vector<Manifest>> ReadManifests(const std::string& path,
                                              std::vector<std::string>& warnings) {
  const std::string name = path == "-" ? "standard input" : path;
  ASSIGN_OR_RETURN(const std::string text,
                   path == "-" ? ReadAll(Descriptor(dup(STDIN_FILENO)), name, kLongestFile)
                               : ReadFile(path, kLongestFile));
  return ParseManifests(name, text, warnings);
}

}  // namespace amvgpu::console
