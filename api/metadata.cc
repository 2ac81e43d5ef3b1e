#include "api/metadata.h"

#include "base/collections.h"

namespace amvgpu {
namespace {

const json::value& OrNothing(const json::value* value) {
  static const json::value nothing;
  return value == nullptr ? nothing : *value;
}

}  // namespace

const json::value& FindCondition(const json::value& object, std::string_view type) {
  return OrNothing(
      FindIf(AsArray(At(object, {"status", "conditions"})), [&](const json::value& it) {
        const json::string* const name = At(it, {"type"}).if_string();
        return name != nullptr && *name == type;
      }));
}

const json::value& ControllerOf(const json::value& object) {
  return OrNothing(FindIf(AsArray(At(object, {"metadata", "ownerReferences"})),
                          [](const json::value& it) { return IsTrue(At(it, {"controller"})); }));
}

}  // namespace amvgpu
