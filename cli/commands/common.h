// What the commands share: kubectl's flags, and the forms of output.
#pragma once

#include "cli/commands/command.h"
#include "cli/kubectl/viewer.h"
#include "cli/text/pages.h"
#include "console/live/session.h"

namespace amvgpu::console {

// `more` with -o and --no-headers.
Flags WithOutputFlags(Flags more = {});
Flag SecondsFlag(const char* name, const char* help);
// It takes the values that kubectl's does.
Flag DryRunFlag(const char* help);
Duration SecondsOf(const Call& call, const char* flag, int fallback);

Access AccessOf(const Call& call);
StatusOr<std::unique_ptr<Session>> Connect(const Call& call);
StatusOr<std::unique_ptr<Session>> ConnectAndLoad(const Call& call,
                                                  Session::Keep keep = Session::Keep::kOnce);

bool IsTerminal();
bool WantsDocument(const Call& call);
Status Print(std::string_view text);
// Prints the view in the form that -o asks for. Its notes go to standard error, as does `if_empty`.
StatusOr<Exit> Show(const Call& call, const json::value& view, Page page,
                    const std::string& if_empty = "");

using Action = std::function<StatusOr<std::string>(kube::Client&)>;

// Runs an action on the cluster, and prints what it did.
StatusOr<Exit> Act(const Call& call, const Action& action);
// For an action that changes Projects. Warnings about its side effects go to standard error.
StatusOr<Exit> ActOnProjects(const Call& call, const Action& action);

}  // namespace amvgpu::console
