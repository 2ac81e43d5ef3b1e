// plan, dashboard, and the commands that describe the others.
#include <csignal>

#include "base/text.h"
#include "cli/commands/common.h"
#include "cli/commands/completion.h"
#include "cli/commands/manual.h"
#include "cli/commands/plan.h"
#include "console/dashboard/dashboard.h"
#include "console/live/snapshot.h"

namespace amvgpu::console {
namespace {

Flags PlanFlags() {
  Flags flags = {{"filename", "FILE", "YAML or JSON; - is standard input", 'f'},
                 {"live", "", "Start from the cluster as it is, with its coordinator's settings"},
                 {"output", "table|json", "The form of the result", 'o'}};
  static Settings scratch;
  return flags + PlacementFlags(scratch) + SharingFlags(scratch);
}

StatusOr<Exit> Plan(const Call& call) {
  PlanOptions options{.files = call.All("filename"), .output = call.Value("output")};
  if (call.IsOn("live")) {
    ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call));
    options.settings = session->Look(SettingsOf);
    ASSIGN_OR_RETURN(options.start, TakeSnapshot(*session, options.settings));
  } else if (options.files.empty()) {
    return BadUsage("--filename is required, or --live; --help explains the commands");
  }
  for (const Flag& flag : PlacementFlags(options.settings) + SharingFlags(options.settings)) {
    if (call.Has(flag.name)) RETURN_IF_ERROR(flag.Set(call.Value(flag.name)));
  }
  ASSIGN_OR_RETURN(const std::string report, RunPlan(std::move(options)));
  RETURN_IF_ERROR(Print(report));
  return Exit::kDone;
}

StatusOr<DashboardOptions> DashboardOptionsOf(const Call& call) {
  ASSIGN_OR_RETURN(const json::value config,
                   ViewKubeconfig(AccessOf(call), /*only_current=*/false));
  DashboardOptions options{.current = call.Value("context"), .port = call.Value("port", "0")};
  for (const json::value& entry : AsArray(At(config, {"contexts"}))) {
    const std::string name = AsString(At(entry, {"name"}));
    Access access = AccessOf(call);
    access.push_back("--context=" + name);
    options.contexts.emplace_back(
        name, std::bind_front(ConnectThroughKubectl, std::move(access), call.Value("namespace")));
  }
  if (options.contexts.empty())
    return Invalid("the kubeconfig has no context; set KUBECONFIG, or give --kubeconfig");
  if (options.current.empty()) options.current = AsString(At(config, {"current-context"}));
  if (options.current.empty()) options.current = options.contexts.front().first;
  if (std::ranges::none_of(options.contexts,
                           [&](const auto& it) { return it.first == options.current; }))
    return Invalid("the kubeconfig has no context {}", Quote(options.current));
  return options;
}

StatusOr<Exit> ServeDashboard(const Call& call) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // before any thread starts
  std::signal(SIGPIPE, SIG_IGN);

  ASSIGN_OR_RETURN(const DashboardOptions options, DashboardOptionsOf(call));
  ASSIGN_OR_RETURN(const auto dashboard, Dashboard::Start(options));
  RETURN_IF_ERROR(Print(dashboard->url() + "\n"));
  fmt::print(
      stderr,
      "Open this address in a browser. Whoever has it acts with your rights. Ctrl-C stops it.\n");
  int signal = 0;
  sigwait(&signals, &signal);
  return Exit::kDone;
}

StatusOr<Exit> Printing(const StatusOr<std::string>& text) {
  RETURN_IF_ERROR(text.ok() ? Print(*text) : text.status());
  return Exit::kDone;
}

}  // namespace

Commands ToolCommands() {
  const auto is_port = [](const std::string& text) {
    return ParseNumber<std::uint16_t>(text) ? OkStatus() : Invalid("{} is not a port", Quote(text));
  };
  return {{"plan", "", "Show where pods would go, and change nothing",
           "Each file is one step: its objects are created or replaced, and decisions then run "
           "until\nnothing changes. The state after the last step is shown. Without --live it "
           "needs no cluster.",
           PlanFlags(), Plan},
          {"dashboard",
           "",
           "Serve a web page of all this, on this machine only",
           "",
           {{.name = "port",
             .type = "PORT",
             .help = "On 127.0.0.1 (default: any free one)",
             .set = is_port}},
           ServeDashboard},
          {"completion",
           "SHELL",
           "Print the completion script for bash, zsh or fish",
           "It completes `kubectl-amvgpu`. For `kubectl amvgpu`, link this program on your PATH "
           "as\nkubectl_complete-amvgpu.",
           {},
           [](const Call& call) { return Printing(CompletionScript(call.Operand(0))); }},
          {"manual", "", "Print the manual page, for `man -l -`", "", {}, [](const Call&) {
             return Printing(Manual());
           }}};
}

}  // namespace amvgpu::console
