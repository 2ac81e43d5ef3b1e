#include "cmd/amvgpud/command_line.h"

#include <CLI/CLI.hpp>

#include "base/release.h"
#include "base/text.h"
#include "cmd/amvgpud/flags.h"
#include "cmd/amvgpud/peers.h"
#include "cmd/amvgpud/sources.h"

namespace amvgpu {
namespace {

// They rank below our own variables.
Status ApplyPeerVariables(CLI::App& app) {
  for (const auto& [name, flag] : kPeerVariables) {
    const char* const value = std::getenv(name);
    CLI::Option* const option = app.get_option_no_throw(flag);
    if (value == nullptr || *value == 0 || option == nullptr || option->count() > 0) continue;
    try {
      option->add_result(value)->run_callback();
    } catch (const CLI::ParseError& error) {
      return Invalid("{}: {}", name, error.what());
    }
  }
  return OkStatus();
}

Status CheckDelivery(const PluginOptions& options) {
  if (options.delivery != Delivery::kDra || options.offer.mode == Mode::kCoordinator)
    return OkStatus();
  return Invalid(
      "--delivery=dra needs --mode=coordinator, because the coordinator allocates the "
      "claims; the mode is {}",
      NameOf(options.offer.mode));
}

// Each has values of its own, because CLI11 applies the environment to unused subcommands too.
struct Subcommand {
  Subcommand(CLI::App& parent, Command::Kind kind, const char* name, const char* help)
      : app(parent.add_subcommand(name, help)), command{.kind = kind} {
    using log::Level;
    Add({TextFlag("config", config_file, "A YAML file whose keys are these flags' names"),
         ChoiceFlag<Level>("log-level", command.log_level,
                           {{"info", Level::kInfo},
                            {"debug", Level::kDebug},
                            {"warning", Level::kWarning},
                            {"error", Level::kError}},
                           "Log only messages of this level or a more severe one")});
  }

  void Add(const Flags& flags) const { AddFlagsWithVariables(*app, flags); }

  CLI::App* app;
  Command command;
  std::string config_file;
};

}  // namespace

StatusOr<Command> ParseCommandLine(const std::vector<std::string>& arguments) {
  CLI::App app("Shares AMD GPUs between Kubernetes pods.", "amvgpud");
  app.set_version_flag("--version", Release());
  app.require_subcommand(0, 1);

  Subcommand plugin(app, Command::Kind::kPlugin, "plugin",
                    "Run the device plugin, which offers this node's GPUs to kubelet");
  plugin.Add(PluginFlags(plugin.command.plugin));

  Subcommand inspect(app, Command::Kind::kInspect, "inspect",
                     "List the GPUs that the plugin would offer on this node");
  inspect.Add(InventoryFlags(inspect.command.plugin));
  AddFlag(*inspect.app,
          {"output", "table|json", "json gives the value of hami.io/node-amd-register", 'o'},
          [&](const std::string& output) { inspect.command.as_json = output == "json"; });
  Subcommand coordinator(app, Command::Kind::kCoordinator, "coordinator",
                         "Run the webhook and scheduler for GPU pods");
  coordinator.Add(CoordinatorFlags(coordinator.command.coordinator));

  Subcommand check_removal(app, Command::Kind::kCheckRemoval, "check-removal",
                           "Before uninstalling: fail if pods have GPUs through DRA");
  check_removal.Add(RemovalCheckFlags(check_removal.command.cleanup));
  Subcommand cleanup(
      app, Command::Kind::kCleanup, "cleanup",
      "After uninstalling: remove amvgpu's scheduling gates, annotations and labels");
  cleanup.Add(CleanupFlags(cleanup.command.cleanup));
  Subcommand cleanup_node(app, Command::Kind::kCleanupNode, "cleanup-node",
                          "After uninstalling: remove this node's unused files");
  cleanup_node.Add(NodeFolderFlags(cleanup_node.command.plugin.folders));
  Subcommand label_namespace(
      app, Command::Kind::kLabelNamespace, "label-namespace",
      "Before installing: label the namespace so that Pod Security admits the plugin");
  label_namespace.Add(HelmHookFlags(label_namespace.command.cleanup));

  ASSIGN_OR_RETURN(const std::vector<std::string> words, TranslatePeerFlags(arguments));
  try {
    app.parse(PrepareWords(RespellFlags(words, app)));
  } catch (const CLI::CallForVersion&) {
    return Command{.text = std::string(Release()) + "\n"};
  } catch (const CLI::CallForHelp&) {
    return Command{.text = app.help()};
  } catch (const CLI::ParseError& error) {
    return Invalid("{}", error.what());
  }
  for (Subcommand* chosen : {&plugin, &inspect, &coordinator, &check_removal, &cleanup,
                             &cleanup_node, &label_namespace}) {
    if (!chosen->app->parsed()) continue;
    RETURN_IF_ERROR(ApplyPeerVariables(*chosen->app));
    if (!chosen->config_file.empty()) {
      RETURN_IF_ERROR(ApplyConfigFile(chosen->config_file, *chosen->app,
                                      *(chosen == &inspect ? plugin : *chosen).app));
    }
    RETURN_IF_ERROR(CheckDelivery(chosen->command.plugin));
    return chosen->command;
  }
  return Invalid("give a command: plugin, inspect or coordinator; --help explains them");
}

}  // namespace amvgpu
