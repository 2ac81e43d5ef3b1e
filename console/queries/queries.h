// The views that need more of the cluster than the view holds. The commands and the dashboard
// both ask these, of a session that is loaded.
#pragma once

#include "console/live/session.h"
#include "console/views/doctor.h"

namespace amvgpu::console {

// The subject is a pod, or one of kOwnerKinds.
StatusOr<json::value> QueryExplain(Session& session, const ObjectKey& subject, bool measures_use);
StatusOr<json::value> QueryProject(Session& session, const std::string& name);
StatusOr<Findings> QueryDoctor(Session& session, const std::string& node);

}  // namespace amvgpu::console
