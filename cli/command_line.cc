#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "cli/plan/plan.h"

namespace amvgpu::cli {
namespace {

Command Printing(std::string text) {
  return [text = std::move(text)] { return text; };
}

CLI::App* AddPlan(CLI::App& parent, PlanOptions& options) {
  CLI::App* const app = parent.add_subcommand("plan", "Show where pods would go, with no cluster");
  app->footer(
      "Each file is one step: its objects are created or replaced, and decisions then run\nuntil "
      "nothing changes. The state after the last step is shown.");
  app->add_option("-f,--filename", options.files, "YAML or JSON; - is standard input")
      ->type_name("FILE")
      ->required();
  app->add_option("-o,--output", options.output, "The form of the result")
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  for (const SettingFlag& flag : FlagsOf(options.settings)) {
    const auto set = [flag](const std::string& text) {
      if (const Status status = flag.set(text); !status.ok())
        throw CLI::ValidationError("--" + flag.name, Message(status));
    };
    CLI::Option* const option =
        flag.on != nullptr ? app->add_flag("--" + flag.name, *flag.on, flag.help)
                           : app->add_option_function<std::string>("--" + flag.name, set, flag.help)
                                 ->type_name(flag.type)
                                 ->default_str(flag.shown);
    option->group("The coordinator's settings");
  }
  return app;
}

}  // namespace

StatusOr<Command> ParseCommandLine(const std::vector<std::string>& arguments) {
  CLI::App app("Shows and plans the sharing of AMD GPUs.", "kubectl amvgpu");
  app.set_version_flag("--version", AMVGPU_VERSION);
  PlanOptions plan;
  const CLI::App* const plan_app = AddPlan(app, plan);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForVersion&) {
    return Printing(AMVGPU_VERSION "\n");
  } catch (const CLI::CallForHelp&) {
    return Printing(app.help());
  } catch (const CLI::ParseError& error) {
    return Invalid("{}; --help explains the commands", error.what());
  }
  if (plan_app->parsed()) return Command([plan] { return RunPlan(plan); });
  return Printing(app.help());
}

}  // namespace amvgpu::cli
