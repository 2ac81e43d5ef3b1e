#include "coordinator/reconcilers/suspension.h"

#include "api/names.h"
#include "kube/paths.h"

namespace amvgpu {
namespace {

// A null `mark` resumes the owner.
json::object SuspensionPatch(const ObjectKey& owner, const json::value& mark) {
  json::object spec = {{"suspend", !mark.is_null()}};
  if (FindOwnerKind(owner.kind)->suspend == OwnerKind::Suspend::kInRunPolicy)
    spec = json::object{{"runPolicy", spec}};
  return {{"metadata", json::object{{"annotations", json::object{{names::kSuspendedFor, mark}}}}},
          {"spec", std::move(spec)}};
}

}  // namespace

Status Suspend(kube::Client& client, kube::Events& events, const ObjectKey& owner,
               const std::string& why) {
  std::string uid;
  RETURN_IF_ERROR(client.Amend(kube::ObjectPath(owner), [&](const json::value& object) {
    uid = IsSuspended(object) ? "" : AsString(At(object, {"metadata", "uid"}));
    return uid.empty() ? json::object() : SuspensionPatch(owner, json::string(why));
  }));
  if (!uid.empty())
    events.Warn({FindOwnerKind(owner.kind)->api_version, owner.kind, {owner.ns, owner.name}, uid},
                "Preempted", why);
  return OkStatus();
}

Status Resume(kube::Client& client, const ObjectKey& owner) {
  return client.Amend(kube::ObjectPath(owner), [&](const json::value& object) {
    const Owner current = ReadOwner(owner.kind, object);
    return current.suspended_by_us || current.awaits_queue ? SuspensionPatch(owner, nullptr)
                                                           : json::object();
  });
}

}  // namespace amvgpu
