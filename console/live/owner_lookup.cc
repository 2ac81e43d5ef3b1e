#include "console/live/owner_lookup.h"

#include "base/text.h"
#include "console/views/owners.h"

namespace amvgpu::console {

std::string OwnerLookup::PathOf(const ObjectKey& key, const std::string& api_version) {
  // The owner reference is a user's text, so each part is escaped.
  const std::vector<std::string> parts = SplitList(api_version, '/');
  const auto is_dots = [](const std::string& it) {
    return it.find_first_not_of('.') == std::string::npos;
  };
  if (parts.empty() || parts.size() > 2 || FindIf(parts, is_dots) != nullptr || is_dots(key.name))
    return "";
  const std::string base = parts.size() == 1 ? "/api/" + kube::Escape(parts[0])
                                             : fmt::format("/apis/{}/{}", kube::Escape(parts[0]),
                                                           kube::Escape(parts[1]));
  json::value& resources = resources_[api_version];
  if (resources.is_null()) resources = client_.Get(base, kube::Soon()).value_or(json::object());
  const std::string kind = key.kind.substr(0, key.kind.find(' '));
  for (const json::value& resource : AsArray(At(resources, {"resources"}))) {
    const std::string name = AsString(At(resource, {"name"}));
    if (AsString(At(resource, {"kind"})) == kind && IsTrue(At(resource, {"namespaced"})) &&
        !Mentions(name, "/"))
      return fmt::format("{}/namespaces/{}/{}/{}", base, kube::Escape(key.ns), name,
                         kube::Escape(key.name));
  }
  return "";
}

std::map<ObjectKey, OwnerView> OwnerLookup::Find(const std::map<ObjectKey, std::string>& wanted) {
  constexpr int kMaxReads = 100;
  constexpr std::chrono::minutes kKeptFor{5};
  const MutexLock lock(mutex_);
  const auto has_expired = [](const auto& it) { return Clock::now() > it.second.until; };
  if (std::erase_if(known_, has_expired) > 0) resources_.clear();
  std::map<ObjectKey, OwnerView> found;
  int reads = 0;
  for (const auto& [key, api_version] : wanted) {
    if (!known_.contains(key)) {
      if (++reads > kMaxReads) continue;
      const std::string path = PathOf(key, api_version);
      const json::value object =
          path.empty() ? json::value() : client_.Get(path, kube::Soon()).value_or(json::value());
      known_[key] = {ReadOwnerView(key.kind, object), After(kKeptFor)};
    }
    found[key] = known_[key].owner;
  }
  return found;
}

}  // namespace amvgpu::console
