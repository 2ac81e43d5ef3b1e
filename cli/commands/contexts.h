// Commands that look at several clusters at once.
#pragma once

#include "cli/commands/common.h"

namespace amvgpu::console {

// `more` with --contexts and --all-contexts.
Flags WithContextsFlags(Flags more);
bool NamesSeveralContexts(const Call& call);

// With the address of each one's server.
StatusOr<StringMap> ContextsInKubeconfig(const Call& call);

using Query = std::function<StatusOr<json::value>(const Call&)>;

// Asks each context side by side, as if the call had named it alone, and joins their views. Without
// those flags it asks just the one.
StatusOr<json::value> AskContexts(const Call& call, const Query& query);

// kTrouble in place of kDone if a context of the view gave no answer.
StatusOr<Exit> UnlessIncomplete(const json::value& view, const StatusOr<Exit>& exit);

}  // namespace amvgpu::console
