#include "coordinator/suspension.h"

#include "kube/paths.h"
#include "model/names.h"

namespace amvgpu {
namespace {

// It fails if the owner has changed since it was read, so no user's own suspend is overwritten.
Status SetSuspended(kube::Client& client, const ObjectKey& key, const json::value& owner,
                    const json::value& mark) {
  json::object spec = {{"suspend", !mark.is_null()}};
  if (FindOwnerKind(key.kind)->suspend == OwnerKind::Suspend::kInRunPolicy)
    spec = json::object{{"runPolicy", spec}};
  const json::value patch = {{"metadata",
                              {{"resourceVersion", At(owner, {"metadata", "resourceVersion"})},
                               {"annotations", json::object{{names::kSuspendedFor, mark}}}}},
                             {"spec", std::move(spec)}};
  return client.MergePatch(kube::ObjectPath(key), patch, kube::Soon()).status();
}

}  // namespace

Status Suspend(kube::Client& client, kube::Events& events, const ObjectKey& owner,
               const std::string& why) {
  constexpr int kTries = 5;  // its controller writes to it too
  Status status;
  for (int i = 0; i < kTries && (i == 0 || status.code() == StatusCode::kAborted); ++i) {
    ASSIGN_OR_RETURN(const json::value object, client.Get(kube::ObjectPath(owner), kube::Soon()));
    if (IsSuspended(object)) return OkStatus();
    status = SetSuspended(client, owner, object, json::string(why));
    if (status.ok())
      events.Warn({FindOwnerKind(owner.kind)->api_version,
                   owner.kind,
                   {owner.ns, owner.name},
                   AsString(At(object, {"metadata", "uid"}))},
                  "Preempted", why);
  }
  return status;
}

Status Resume(kube::Client& client, const ObjectKey& owner) {
  ASSIGN_OR_RETURN(const json::value object, client.Get(kube::ObjectPath(owner), kube::Soon()));
  const Owner current = ReadOwner(owner.kind, object);
  return current.suspended_by_us || current.awaits_queue
             ? SetSuspended(client, owner, object, nullptr)
             : OkStatus();
}

}  // namespace amvgpu
