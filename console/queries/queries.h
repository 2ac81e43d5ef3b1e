// The views that need more of the cluster than the picture holds. The commands and the dashboard
// both ask these, of a session that is loaded.
#pragma once

#include "console/live/session.h"
#include "console/views/doctor.h"

namespace amvgpu::console {

// The subject is a pod, or one of kOwnerKinds.
StatusOr<json::value> AskExplain(Session& session, const ObjectKey& subject, bool measures_use);
StatusOr<json::value> AskProject(Session& session, const std::string& name);
StatusOr<Findings> AskDoctor(Session& session, const std::string& node);

}  // namespace amvgpu::console
