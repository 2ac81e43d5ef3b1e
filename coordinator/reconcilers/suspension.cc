#include "coordinator/reconcilers/suspension.h"

#include "api/names.h"
#include "kube/paths.h"

namespace amvgpu {
namespace {

json::object SuspensionPatch(const ObjectKey& owner, bool suspends, json::object annotations) {
  json::object spec = {{"suspend", suspends}};
  if (FindOwnerKind(owner.kind)->suspend == OwnerKind::Suspend::kInRunPolicy)
    spec = json::object{{"runPolicy", spec}};
  return {{"metadata", json::object{{"annotations", std::move(annotations)}}},
          {"spec", std::move(spec)}};
}

}  // namespace

Status Suspend(kube::Client& client, kube::Events& events, const ObjectKey& owner,
               const Condition& why, bool to_resume, std::int64_t executed_seconds) {
  const json::object marks = {
      {names::kSuspendedFor, to_resume ? json::value(why.message) : json::value()},
      {names::kExecutedSeconds,
       executed_seconds > 0 ? json::value(std::to_string(executed_seconds)) : json::value()}};
  std::string uid;
  RETURN_IF_ERROR(client.Amend(kube::ObjectPath(owner), [&](const json::value& object) {
    uid = IsSuspended(object) ? "" : AsString(At(object, {"metadata", "uid"}));
    return uid.empty() ? json::object() : SuspensionPatch(owner, true, marks);
  }));
  if (!uid.empty())
    events.Warn({FindOwnerKind(owner.kind)->api_version, owner.kind, {owner.ns, owner.name}, uid},
                why.reason, why.message);
  return OkStatus();
}

Status Resume(kube::Client& client, const ObjectKey& owner) {
  return client.Amend(kube::ObjectPath(owner), [&](const json::value& object) {
    const Owner current = ReadOwner(owner.kind, object);
    return current.suspended_by_us || current.awaits_queue
               ? SuspensionPatch(owner, false, {{names::kSuspendedFor, nullptr}})
               : json::object();
  });
}

}  // namespace amvgpu
