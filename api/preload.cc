#include "api/preload.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <optional>

#include "base/collections.h"

namespace amvgpu {
namespace {

// Holds what a valueFrom gives, since an entry cannot have both that and a value.
constexpr const char* kPodPreloadVariable = "AMVGPU_POD_PRELOAD";

// Of several entries, the last counts.
std::optional<size_t> FindPreloadEntry(const json::array& env) {
  for (size_t i = env.size(); i-- > 0;) {
    if (At(env[i], {"name"}) == kPreloadVariable) return i;
  }
  return std::nullopt;
}

json::object EnvEntry(const char* name, std::string_view value) {
  return {{"name", name}, {"value", value}};
}

json::object PreloadEntryWith(const std::string& libraries) {
  return EnvEntry(kPreloadVariable,
                  fmt::format("{}{}{}", kHookInContainer, libraries.empty() ? "" : ":", libraries));
}

bool HasOptionalSource(const json::value& entry) {
  return std::ranges::any_of(AsObject(At(entry, {"valueFrom"})), [](const auto& source) {
    return IsTrue(At(source.value(), {"optional"}));
  });
}

}  // namespace

bool SetsPreload(const json::array& env) { return FindPreloadEntry(env).has_value(); }

bool PreloadsHook(const json::array& env) {
  const std::optional<size_t> position = FindPreloadEntry(env);
  if (!position) return false;
  const std::vector<std::string> libraries =
      absl::StrSplit(AsString(At(env[*position], {"value"})), absl::ByAnyChar(": "));
  return Contains(libraries, kHookInContainer);
}

json::array WithHookPreloaded(json::array env) {
  if (PreloadsHook(env)) return env;
  const std::optional<size_t> position = FindPreloadEntry(env);
  if (!position) {
    env.push_back(PreloadEntryWith(""));
    return env;
  }
  json::value& entry = env[*position];
  if (At(entry, {"valueFrom"}).is_null()) {
    entry = PreloadEntryWith(AsString(At(entry, {"value"})));
    return env;
  }
  const bool may_be_unset = HasOptionalSource(entry);
  entry.as_object()["name"] = kPodPreloadVariable;
  env.insert(env.begin() + *position + 1,
             PreloadEntryWith(fmt::format("$({})", kPodPreloadVariable)));
  // kubelet leaves a reference to an unset variable as it is, and the loader would complain of it.
  if (may_be_unset) env.insert(env.begin() + *position, EnvEntry(kPodPreloadVariable, ""));
  return env;
}

bool UndoesOnlyTheHook(const json::array& applied, const json::array& stored) {
  const auto by_name = [](const json::array& env) {
    json::object entries;
    for (const json::value& entry : env) entries[AsString(At(entry, {"name"}))] = entry;
    return entries;
  };
  // A merge leaves our `value` beside the manifest's `valueFrom`, and may reorder our entries.
  json::array manifest;
  for (json::value entry : applied) {
    if (At(entry, {"name"}) == kPodPreloadVariable) continue;
    if (!At(entry, {"valueFrom"}).is_null()) entry.as_object().erase("value");
    manifest.push_back(std::move(entry));
  }
  return PreloadsHook(stored) && by_name(WithHookPreloaded(std::move(manifest))) == by_name(stored);
}

}  // namespace amvgpu
