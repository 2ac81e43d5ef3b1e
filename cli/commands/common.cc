#include "cli/commands/common.h"

#include <absl/time/time.h>
#include <unistd.h>

#include <cstdio>

#include "base/collections.h"
#include "base/text.h"
#include "cli/text/documents.h"
#include "console/actions/projects.h"

namespace amvgpu::console {
namespace {

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Style StyleOf(const Call& call) {
  std::string locale;
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (locale.empty()) locale = ToLower(Variable(name));
  }
  return {.colour = IsTerminal() && Variable("NO_COLOR").empty() && Variable("TERM") != "dumb",
          .unicode = locale.find("utf") != std::string::npos,
          .wide = call.Value("output") == "wide",
          .headers = !call.IsOn("no-headers")};
}

// A bare number is seconds.
std::optional<Duration> ParseTime(const std::string& text) {
  absl::Duration time;
  const bool is_sound = absl::ParseDuration(text, &time) || absl::ParseDuration(text + "s", &time);
  return is_sound && time >= absl::Milliseconds(100) && time <= absl::Hours(24 * 7)
             ? std::optional(absl::ToChronoMilliseconds(time))
             : std::nullopt;
}

}  // namespace

const Commands& AllCommands() {
  static const Commands all = [] {
    Commands commands;
    for (const Commands& some : {LookingCommands(), SliceCommands(), ProjectCommands(),
                                 PeopleCommands(), NodeCommands(), ToolCommands()})
      commands.insert(commands.end(), some.begin(), some.end());
    return commands;
  }();
  return all;
}

const Flags& CommonFlags() {
  static const Flags flags = {
      {"namespace", "NAMESPACE", "Default: the context's", 'n'},
      {"context", "CONTEXT", "The kubeconfig context to use"},
      {"kubeconfig", "FILE", "Default: as for kubectl"},
      {"as", "USER", "Act as this user"},
      {"as-group", "GROUP", "Act as a member of this group; may be repeated"}};
  return flags;
}

Flags WithOutputFlags(Flags more) {
  more.push_back({"output", "wide|json|yaml", "The form of the result", 'o'});
  more.push_back({"no-headers", "", "Leave out the tables' headers"});
  return more;
}

Flag SecondsFlag(const char* name, const char* help) {
  return {.name = name, .type = "TIME", .help = help, .set = [](const std::string& text) {
            return ParseTime(text)
                       ? OkStatus()
                       : Invalid("{} is not a time such as 30s or 5m, from 100ms to 168h",
                                 Quote(text));
          }};
}

Flag DryRunFlag(const char* help) {
  return {.name = "dry-run", .help = help, .set = [](const std::string& text) {
            return Contains(std::array{"true", "false", "client", "server"}, text)
                       ? OkStatus()
                       : Invalid("give it alone, with no value");
          }};
}

Duration SecondsOf(const Call& call, const char* flag, int fallback) {
  return ParseTime(call.Value(flag)).value_or(std::chrono::seconds(fallback));
}

Access AccessOf(const Call& call) {
  Access access;
  for (const Flag& flag : CommonFlags()) {
    if (flag.name == "namespace") continue;
    for (const std::string& value : call.All(flag.name))
      access.push_back(fmt::format("--{}={}", flag.name, value));
  }
  return access;
}

StatusOr<std::unique_ptr<Session>> Connect(const Call& call) {
  ASSIGN_OR_RETURN(Viewer viewer, ConnectThroughKubectl(AccessOf(call), call.Value("namespace")));
  return std::make_unique<Session>(std::move(viewer));
}

StatusOr<std::unique_ptr<Session>> ConnectAndLoad(const Call& call, Session::Keep keep) {
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session, Connect(call));
  RETURN_IF_ERROR(session->Load(keep));
  return session;
}

bool IsTerminal() { return isatty(STDOUT_FILENO) != 0; }

bool WantsDocument(const Call& call) {
  return call.Value("output") == "json" || call.Value("output") == "yaml";
}

Status Print(std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  return written ? OkStatus() : SystemError("write", "the output");
}

StatusOr<Exit> Show(const Call& call, const json::value& view, Page page,
                    const std::string& if_empty) {
  const std::string form = call.Value("output");
  const std::string text = form == "json"   ? FormatJson(view)
                           : form == "yaml" ? FormatYaml(view)
                                            : page(view, StyleOf(call));
  RETURN_IF_ERROR(Print(text));
  if (text.empty()) fmt::print(stderr, "{}\n", Printable(if_empty));
  for (const std::string& note : AsStrings(At(view, {"notes"}))) {
    if (!WantsDocument(call)) fmt::print(stderr, "{}\n", Printable(note));
  }
  return Exit::kDone;
}

StatusOr<Exit> Act(const Call& call, const Action& action) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> session, Connect(call));
  ASSIGN_OR_RETURN(const std::string done, action(session->client()));
  for (const std::string& line : SplitList(done, '\n'))
    RETURN_IF_ERROR(Print(Printable(line) + "\n"));
  return Exit::kDone;
}

StatusOr<Exit> ActOnProjects(const Call& call, const Action& action) {
  ReviewedChange change;
  StatusOr<Exit> outcome = Act(call, [&](kube::Client& client) -> StatusOr<std::string> {
    ASSIGN_OR_RETURN(change, ChangeAndReview(client, [&] { return action(client); }));
    return change.done;
  });
  for (const std::string& warning : change.warnings)
    fmt::print(stderr, "warning: {}\n", Printable(warning));
  return outcome;
}

}  // namespace amvgpu::console
