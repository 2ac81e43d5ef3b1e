// plan, dashboard, and the commands that describe the others.
#include <csignal>

#include "base/text.h"
#include "cli/commands/completion.h"
#include "cli/commands/contexts.h"
#include "cli/commands/manual.h"
#include "cli/commands/plan.h"
#include "console/dashboard/dashboard.h"
#include "console/dashboard/local_gate.h"
#include "console/dashboard/login_gate.h"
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

// Call it before any thread starts, so that only sigwait() gets these.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

Exit AwaitSignal(const sigset_t& signals) {
  int signal = 0;
  sigwait(&signals, &signal);
  return Exit::kDone;
}

StatusOr<Exit> ServeDashboard(const Call& call) {
  const sigset_t signals = BlockStopSignals();
  ASSIGN_OR_RETURN(const StringMap servers, ContextsInKubeconfig(call));
  LocalGate::Clusters clusters;
  for (const auto& [name, server] : servers) {
    Call single = call;
    single.flags["context"] = {name};
    clusters[name] = {
        server, std::bind_front(ConnectThroughKubectl, AccessOf(single), call.Value("namespace"))};
  }
  std::string current = call.Value("context");
  if (current.empty()) {
    ASSIGN_OR_RETURN(const json::value config,
                     ViewKubeconfig(AccessOf(call), /*only_current=*/false));
    current = AsString(At(config, {"current-context"}));
  }
  if (current.empty()) current = servers.begin()->first;
  if (!clusters.contains(current))
    return Invalid("the kubeconfig has no context {}", Quote(current));

  ASSIGN_OR_RETURN(const std::string token, LocalGate::NewToken());
  LocalGate gate(std::move(clusters), current, token);
  ASSIGN_OR_RETURN(const auto server, StartDashboard("127.0.0.1:" + call.Value("port", "0"), gate));
  // The token is in the fragment, which browsers send to no server.
  RETURN_IF_ERROR(Print(fmt::format("http://127.0.0.1:{}/#token={}\n", server->port(), token)));
  fmt::print(
      stderr,
      "Open this address in a browser. Whoever has it acts with your rights. Ctrl-C stops it.\n");
  return AwaitSignal(signals);
}

StatusOr<Exit> ServeConsole(const Call& call) {
  const sigset_t signals = BlockStopSignals();
  ASSIGN_OR_RETURN(kube::Connection connection, kube::LoadConnection(call.Value("kubeconfig")));
  LoginGate gate({std::move(connection),
                  call.Value("server"),
                  {call.Value("issuer"), call.Value("client-id"), call.All("scope")}});
  ASSIGN_OR_RETURN(const auto server,
                   StartDashboard("127.0.0.1:" + call.Value("port", "9397"), gate));
  RETURN_IF_ERROR(Print(fmt::format("serving the console on 127.0.0.1:{}\n", server->port())));
  return AwaitSignal(signals);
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
  return {
      {"plan", "", "Show where pods would go, and change nothing",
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
      {"console",
       "",
       "Serve that page inside the cluster, behind a login proxy",
       "The chart runs this with console.enabled. Each request acts with the rights of its own "
       "bearer token.",
       {{.name = "port", .type = "PORT", .help = "On 127.0.0.1 (default: 9397)", .set = is_port},
        {"server", "URL", "For members' kubeconfigs: the API server as they reach it"},
        {"issuer", "URL", "For those: the OIDC issuer"},
        {"client-id", "ID", "For those: the OIDC client"},
        {"scope", "SCOPE", "For those: an extra scope; may be repeated"}},
       ServeConsole},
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
