#include "cmd/kubectl_amvgpu/parser.h"

#include <CLI/CLI.hpp>

#include "base/collections.h"
#include "base/release.h"
#include "base/text.h"
#include "cmd/flags/cli11.h"

namespace amvgpu::console {
namespace {

// Shows operands by their names, in the line of usage.
struct HelpFormatter : CLI::Formatter {
  std::string make_option_usage(const CLI::Option* operands) const override {
    return operands->get_description();
  }
  std::string make_positionals(const CLI::App* /*app*/) const override { return ""; }
};

CLI::Option* AddToCall(CLI::App& app, const Flag& flag, Call& call) {
  return AddFlag(app, flag, [&flag, &call](const std::string& text) {
    call.flags[flag.name].push_back(text);
  });
}

Status CheckOperands(const Command& command, const Call& call) {
  const std::vector<std::string> names = SplitList(command.operands, ' ');
  const size_t given = call.operands.size();
  if (Contains(call.operands, ""))
    return Invalid("an operand is empty");  // such as an unset variable
  const bool lacks_one = given < names.size() && !names[given].starts_with('[');
  if (!lacks_one && (given <= names.size() || command.operands.ends_with("..."))) return OkStatus();
  return Invalid(
      "{}; the usage is: kubectl amvgpu {} {}",
      lacks_one ? names[given] + " is missing" : "unexpected " + Quote(call.operands[names.size()]),
      command.name, command.operands);
}

}  // namespace

StatusOr<Parsed> ParseCommandLine(const std::vector<std::string>& arguments) {
  Parsed parsed;
  CLI::App root("Shows and steers the sharing of AMD GPUs.", "kubectl amvgpu");
  root.set_version_flag("--version", Release());
  root.footer(
      "Exit status: 0 done, 1 failed, 2 bad usage, 3 it found trouble, or a context gave no "
      "answer.");
  root.fallthrough()->require_subcommand(0, 1);
  root.formatter(std::make_shared<HelpFormatter>());
  root.get_formatter()->column_width(34);
  for (const Flag& flag : CommonFlags())
    AddToCall(root, flag, parsed.call)->group("For every command");

  std::map<std::string, CLI::App*> apps = {{"", &root}};
  for (const Command& command : AllCommands()) {
    const size_t space = command.name.find(' ');
    CLI::App* const parent =
        apps.at(space == std::string::npos ? "" : command.name.substr(0, space));
    CLI::App* const app = apps[command.name] =
        parent->add_subcommand(command.name.substr(space + 1), command.summary);
    app->footer(fmt::format(
        "{}{}`kubectl amvgpu --help` lists -n, --context and the other flags of every command.",
        command.details, command.details.empty() ? "" : "\n\n"));
    for (const Flag& flag : command.flags) AddToCall(*app, flag, parsed.call);

    if (!command.operands.empty())
      app->add_option("operands", parsed.call.operands, command.operands);
  }

  try {
    root.parse(PrepareWords(arguments));
  } catch (const CLI::CallForVersion&) {
    return Parsed{.text = std::string(Release()) + "\n"};
  } catch (const CLI::CallForHelp&) {
    return Parsed{.text = root.help()};
  } catch (const CLI::ParseError& error) {
    return Invalid("{}; --help explains the commands", error.what());
  }
  for (const Command& command : AllCommands()) {
    if (apps.at(command.name)->parsed()) parsed.command = &command;
  }
  if (parsed.command == nullptr || parsed.command->run == nullptr)
    return Parsed{.text = root.help()};
  RETURN_IF_ERROR(CheckOperands(*parsed.command, parsed.call));
  return parsed;
}

}  // namespace amvgpu::console
