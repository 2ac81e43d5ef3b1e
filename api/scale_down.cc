#include "api/scale_down.h"

#include <array>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {

json::object ScaleDownChanges(const json::value& node, bool protects) {
  constexpr std::array kKeys = {"cluster-autoscaler.kubernetes.io/scale-down-disabled",
                                "karpenter.sh/do-not-disrupt"};
  const json::object& present = AsObject(At(node, {"metadata", "annotations"}));
  if (present.contains(names::kScaleDownGuard) == protects) return {};
  const std::vector<std::string> listed =
      SplitList(AsString(At(node, {"metadata", "annotations", names::kScaleDownGuard})));
  json::object changes;
  std::vector<std::string> own;
  for (const char* key : kKeys) {
    if (!protects && Contains(listed, key)) changes[key] = nullptr;
    if (!protects || present.contains(key)) continue;
    changes[key] = "true";
    own.emplace_back(key);
  }
  changes[names::kScaleDownGuard] = protects ? json::value(Join(own, ",")) : json::value();
  return changes;
}

}  // namespace amvgpu
