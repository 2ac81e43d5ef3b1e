// Leads the page's requests to the views and actions that the commands use.
#pragma once

#include "console/live/session.h"

namespace amvgpu::console {

// The request's "view" or "action" says which, and its other members are the arguments.
StatusOr<json::value> AnswerView(Session& session, const json::value& request);
StatusOr<json::value> AnswerAction(Session& session, const json::value& request);

}  // namespace amvgpu::console
