// The views that need more of the cluster than the view holds. The commands and the dashboard
// both ask these, of a session that is loaded.
#pragma once

#include "console/live/session.h"
#include "console/views/doctor.h"
#include "console/views/usage.h"

namespace amvgpu::console {

// These two need the session's owners, resolved for that namespace. `asked` is a pod, or an owner
// of any kind.
StatusOr<json::value> QueryExplain(Session& session, const ObjectKey& asked, bool measures_use);
StatusOr<json::value> QueryProject(Session& session, const std::string& name);

struct UsageQuery {
  Days days;
  std::string ns;  // empty: all that the user may see
  bool daily = false;
};

// These two need no loaded session.
StatusOr<json::value> QueryUsage(Session& session, const UsageQuery& query);
StatusOr<json::value> QueryUsers(Session& session);

StatusOr<Findings> QueryDoctor(Session& session, const std::string& node);

}  // namespace amvgpu::console
