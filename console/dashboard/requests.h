// Leads the page's requests to the views and actions that the commands use.
#pragma once

#include "console/dashboard/context.h"

namespace amvgpu::console {

// The request's "view" or "action" says which, and its other members are the arguments.
StatusOr<json::value> AnswerView(Context& context, const json::value& request);
StatusOr<json::value> AnswerAction(Context& context, const json::value& request);

}  // namespace amvgpu::console
