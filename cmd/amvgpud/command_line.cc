#include "cmd/amvgpud/command_line.h"

#include <CLI/CLI.hpp>

#include "base/release.h"
#include "base/text.h"
#include "cmd/amvgpud/flags.h"
#include "cmd/amvgpud/peers.h"
#include "daemon/inventory/offer.h"
#include "model/request.h"

namespace amvgpu {
namespace {

void AddExclusions(Flags& flags, std::vector<std::string>& excluded) {
  const auto parse = [&excluded](const std::string& list) -> Status {
    for (const std::string& entry : SplitList(list)) {
      ASSIGN_OR_RETURN(std::string exclusion, NormalizeExclusion(entry));
      excluded.push_back(std::move(exclusion));
    }
    return OkStatus();
  };
  flags
      .Function("exclude-gpus", parse, "GPUs to leave alone: PCI addresses, cardN, ids, or apu",
                "LIST")
      ->join(',');
}

void AddInventoryFlags(Flags flags, PluginOptions& options) {
  flags.Choice<Mode>(
      "mode", options.offer.mode,
      {{"coordinator", Mode::kCoordinator}, {"hami", Mode::kHami}, {"exclusive", Mode::kExclusive}},
      "Who places pods: our scheduler, HAMi's, or for whole GPUs the default one");
  flags.Number("split-count", options.offer.split_count, 0, 128,
               "Containers that may share a GPU; 0 means 10, or 2 from gfx12 on");
  AddExclusions(flags, options.offer.excluded);
  flags.Number("reserved-memory", options.offer.reserved_memory.count, 0, kMaxMiB,
               "MiB of each GPU that is not offered");
  flags.Parsed(
      "operating-mode", options.offer.sharing, ParseSharing,
      "cu: containers share partitions too; partition: they share no card that can be divided",
      "cu|partition");
  flags.Choice<bool>("resource-naming-strategy", options.offer.mixed_naming,
                     {{"single", false}, {"mixed", true}},
                     "With mixed, partitions are asked for as amd.com/cpx_nps4 and so on");
  flags.Text("sysfs-root", options.hardware.sysfs_root, "Stands for /sys");
  flags.Text("dev-root", options.hardware.dev_root, "Stands for the node's /dev");
  flags.Text("smi-library", options.hardware.smi_library, "ROCm SMI, 6.4 or later; empty for none");
}

void AddStateFlags(Flags flags, PluginOptions& options) {
  flags.Text("kubelet-dir", options.kubelet_dir, "kubelet's root folder");
  flags.Text("state-dir", options.state_dir,
             "Holds grants and the hook; must have the same path on the node");
  flags.Text("cgroup-root", options.cgroup_root, "The node's cgroup tree");
  flags.Text("cdi-spec-dir", options.cdi_spec_dir,
             "Keep a CDI spec here, and give kubelet CDI names");
}

void AddHelmHookFlags(Flags flags, CleanupOptions& options) {
  flags.Text("kubeconfig", options.kubeconfig, "Default: the pod's service account")
      ->envname("KUBECONFIG");
  flags.Text("own-namespace", options.own_namespace, "The release's namespace");
}

void AddCleanupFlags(Flags flags, CleanupOptions& options) {
  AddHelmHookFlags(flags, options);
  flags.Text("release", options.release, "The name that it had");
  flags.Text("lease-name", options.lease_name, "The coordinator's Lease");
  flags.Text("node-pod", options.node_pod, "JSON: the pod that runs cleanup-node; empty for none");
}

void AddPluginFlags(Flags flags, PluginOptions& options) {
  AddStateFlags(flags, options);
  flags.Text("node-name", options.node_name, "This node's name")->envname("NODE_NAME");
  flags.Text("own-namespace", options.own_namespace, "Where amvgpu is installed");
  flags.Text("kubeconfig", options.kubeconfig, "Default: the pod's service account")
      ->envname("KUBECONFIG");

  flags.Text("proc-root", options.proc_root, "The node's /proc");
  flags.Text("hook-library", options.hook_library,
             "Default: ../lib/libamvgpu.so, from this program");
  flags.Text("probe-address", options.probe_address, "Serves /healthz, /readyz and /metrics");
  flags.Choice<bool>("allocator-policy", options.spread_whole_gpus,
                     {{"besteffort", false}, {"binpack", false}, {"spread", true}},
                     "In exclusive mode: choose the closest GPUs or, with spread, the farthest");
  flags.Number("pulse", options.health.pulse_seconds, 0, 86'400,
               "Seconds between probes of healthy GPUs; 0 probes only at discovery");
  flags.Number("ecc-threshold", options.health.ecc_threshold, 0, 1'000'000,
               "More uncorrectable errors than this in one block are a lasting fault");
  flags.Switch("reset-events", options.health.reset_events,
               "Listen for resets, with a helper process that keeps /dev/kfd open");
  flags.Text("exporter-socket", options.health.exporter_socket,
             "Of AMD's metrics exporter; empty for none");
  flags
      .Parsed("compute-partition", options.partitions.for_all_nodes, ParseDeclaration,
              "Such as cpx, or spx,0000:83:00.0=cpx_nps4", "MODES")
      ->join(',');
  flags
      .Parsed("node-partitions", options.partitions.by_node, ParseNodeDeclarations,
              "The same for single nodes, such as gpu-7:cpx;gpu-8:dpx", "LIST")
      ->join(';');
  flags.Switch("partition-eviction", options.partitions.evict,
               "Evict the pods of a card that must change its mode");
  flags.Switch("node-labels", options.node_labels, "Keep the labels of ROCm's node labeller");
  flags.Switch("dmem-backend", options.use_dmem,
               "Cap pods' VRAM with the dmem cgroup, where the node has it");
  flags.Number("dmem-headroom", options.dmem_headroom.count, 0, kMaxMiB,
               "MiB that a dmem cap allows above the limit");
  flags.Switch("musl-fail-closed", options.kill_over_limit,
               "Kill a process whose container is over its limit and has no dmem cap");
  flags.Number("hip-log-level", options.hip_log_level, 0, 4,
               "LIBHIP_LOG_LEVEL for sliced containers; 0 leaves it unset");
}

void AddPolicyFlags(Flags flags, Settings& settings) {
  for (const SettingFlag& flag : FlagsOf(settings)) {
    if (flag.on != nullptr) {
      flags.Switch(flag.name, *flag.on, flag.help);
    } else {
      flags.Function(flag.name, flag.set, flag.help, flag.type, flag.shown);
    }
  }
  flags.Switch("kueue", settings.serves_kueue,
               "Keep the quotas of Kueue's objects; leave it off if Kueue itself runs");
  flags.Number("group-timeout", settings.group_timeout_seconds, 0, 7 * 86'400,
               "Seconds for all pods of an admitted job or pod group to start; 0 is no limit");
  flags.Number("longest-grace", settings.longest_grace_seconds, 1, 7 * 86'400,
               "Seconds that a pod pre-empted for a quota may take to stop");
  flags.Number("vacancy-seconds", settings.vacancy_seconds, 0, 3600,
               "How long the room of such a group's failed pod is kept for its replacement");
  flags.Number("hold-seconds", settings.hold_seconds, 1, 3600,
               "How long room is kept for a pod that kube-scheduler does not take there");
}

void AddCoordinatorFlags(Flags flags, CoordinatorOptions& options) {
  AddPolicyFlags(flags, options.settings);
  flags.Text("kubeconfig", options.kubeconfig, "Default: the pod's service account")
      ->envname("KUBECONFIG");
  flags.Text("lease-name", options.lease_name,
             "Lead while our kube-scheduler holds this Lease; empty for always");
  flags.Text("identity", options.identity, "Our kube-scheduler's host name; default: ours");
  flags.Text("extender-address", options.extender_address,
             "Serves kube-scheduler; must be on loopback");
  flags.Text("webhook-address", options.webhook_address, "Serves the admission webhook");
  flags.Text("probe-address", options.probe_address, "Serves /healthz, /readyz and /metrics");
  flags.Text("webhook-config", options.webhook_config, "Our MutatingWebhookConfiguration");
  flags.Text("late-webhook-config", options.late_webhook_config,
             "A second one, which runs after other webhooks and gets the same certificate");
  flags.Text(
      "pod-name", options.pod_name,
      "Our pod, whose kube-scheduler must suit the API server's version; empty for no check");
  flags.Switch("correct-scheduler-image", options.corrects_scheduler_image,
               "Its tag is the chart's guess: change it in this pod to the API server's version");
  flags.Text("cert-file", options.certificate_file,
             "The webhook's certificate; default: issue our own");
  flags.Text("key-file", options.key_file, "Its key");
  flags.Number("cert-seconds", options.certificate_seconds, 10, 365 * 86'400,
               "The lifetime of our own certificates");
}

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

// Each has values of its own, because CLI11 applies the environment to unused subcommands too.
struct Subcommand {
  Subcommand(CLI::App& parent, Command::Kind kind, const char* name, const char* help)
      : app(parent.add_subcommand(name, help)), command{.kind = kind} {
    using log::Level;
    Flags flags(app);
    flags.Text("config", config_file, "A YAML file whose keys are these flags' names");
    flags.Choice<Level>("log-level", command.log_level,
                        {{"info", Level::kInfo},
                         {"debug", Level::kDebug},
                         {"warning", Level::kWarning},
                         {"error", Level::kError}},
                        "The least that is logged");
  }

  CLI::App* app;
  Command command;
  std::string config_file;
};

}  // namespace

StatusOr<Command> ParseCommandLine(const std::vector<std::string>& arguments) {
  CLI::App app("Shares AMD GPUs between Kubernetes pods.", "amvgpud");
  app.set_version_flag("--version", Release());
  app.require_subcommand(0, 1);

  Subcommand plugin(app, Command::Kind::kPlugin, "plugin", "Serve this node's GPUs to kubelet");
  AddInventoryFlags(Flags(plugin.app), plugin.command.plugin);
  AddPluginFlags(Flags(plugin.app), plugin.command.plugin);

  Subcommand inspect(app, Command::Kind::kInspect, "inspect", "Show what this node would register");
  AddInventoryFlags(Flags(inspect.app), inspect.command.plugin);
  const auto set_output = [&](const std::string& output) {
    inspect.command.as_json = output == "json";
  };
  inspect.app
      ->add_option_function<std::string>("-o,--output", set_output,
                                         "json gives the value of hami.io/node-amd-register")
      ->check(CLI::IsMember({"table", "json"}));

  Subcommand coordinator(app, Command::Kind::kCoordinator, "coordinator",
                         "Admit and place GPU pods");
  AddCoordinatorFlags(Flags(coordinator.app), coordinator.command.coordinator);

  Subcommand cleanup(app, Command::Kind::kCleanup, "cleanup",
                     "After uninstalling: lift gates, and remove our annotations and labels");
  AddCleanupFlags(Flags(cleanup.app), cleanup.command.cleanup);
  Subcommand cleanup_node(app, Command::Kind::kCleanupNode, "cleanup-node",
                          "After uninstalling: remove this node's unused files");
  AddStateFlags(Flags(cleanup_node.app), cleanup_node.command.plugin);
  Subcommand label_namespace(app, Command::Kind::kLabelNamespace, "label-namespace",
                             "Before installing: let Pod Security admit the plugin");
  AddHelmHookFlags(Flags(label_namespace.app), label_namespace.command.cleanup);

  ASSIGN_OR_RETURN(const std::vector<std::string> words, TranslatePeerFlags(arguments));
  try {
    app.parse(PrepareWords(words, app));
  } catch (const CLI::CallForVersion&) {
    return Command{.text = std::string(Release()) + "\n"};
  } catch (const CLI::CallForHelp&) {
    return Command{.text = app.help()};
  } catch (const CLI::ParseError& error) {
    return Invalid("{}", error.what());
  }
  for (Subcommand* chosen :
       {&plugin, &inspect, &coordinator, &cleanup, &cleanup_node, &label_namespace}) {
    if (!chosen->app->parsed()) continue;
    RETURN_IF_ERROR(ApplyPeerVariables(*chosen->app));
    if (!chosen->config_file.empty()) {
      RETURN_IF_ERROR(ApplyConfigFile(chosen->config_file, *chosen->app,
                                      *(chosen == &inspect ? plugin : *chosen).app));
    }
    return chosen->command;
  }
  return Invalid("give a command: plugin, inspect or coordinator; --help explains them");
}

}  // namespace amvgpu
