#include "cmd/amvgpud/flags.h"

#include "base/text.h"
#include "model/card_name.h"

namespace amvgpu {
namespace {

StatusOr<std::vector<std::string>> ParseExclusions(const std::string& list) {
  std::vector<std::string> excluded;
  for (const std::string& entry : SplitList(list)) {
    ASSIGN_OR_RETURN(excluded.emplace_back(), NormalizeExclusion(entry));
  }
  return excluded;
}

Flag ReservedMemoryFlag(OfferOptions& offer) {
  const auto set = [&offer](const std::string& text) -> Status {
    offer.reserves_for_driver = ToLower(Trim(text)) == "auto";
    const StatusOr<int> mib = offer.reserves_for_driver ? 0 : ParseWholeNumber(text, 0, kMaxMiB);
    if (!mib.ok()) return Invalid("{}, or auto", Message(mib.status()));
    offer.reserved_memory = MiB{*mib};
    return OkStatus();
  };
  return {.name = "reserved-memory",
          .type = "MIB",
          .help =
              "MiB of each device's memory that is not offered to pods, or auto for what the "
              "driver keeps for itself",
          .set = set,
          .value = std::to_string(offer.reserved_memory.count)};
}

Flag KubeconfigFlag(std::string& path) {
  return TextFlag("kubeconfig", path,
                  "The kubeconfig file to use. Default: the pod's service account", "KUBECONFIG");
}

Flag ProbeAddressFlag(std::string& address) {
  return TextFlag("probe-address", address,
                  "The address on which to serve /healthz, /readyz and /metrics");
}

Flags HealthFlags(HealthOptions& health) {
  return {NumberFlag("pulse", health.pulse_seconds, 0, 86'400,
                     "Seconds between health checks of the GPUs. With 0, each is checked only when "
                     "it is found"),
          NumberFlag("ecc-threshold", health.ecc_threshold, 0, 1'000'000,
                     "A card with more uncorrectable ECC errors than this in one hardware block is "
                     "unhealthy until you clear the fault"),
          SwitchFlag("reset-events", health.reset_events,
                     "Listen for GPU resets. This keeps /dev/kfd open, so other tools cannot "
                     "switch partition modes"),
          TextFlag("exporter-socket", health.exporter_socket,
                   "The socket on which AMD's Device Metrics Exporter reports GPU health. Leave it "
                   "empty not to use the exporter")};
}

Flags PartitionFlags(PartitionOptions& partitions) {
  return {
      Joined(ParsedFlag("compute-partition", "MODES", partitions.for_all_nodes, ParseDeclaration,
                        "The partition modes to put the cards in, such as cpx or "
                        "spx,0000:83:00.0=cpx_nps4. Default: leave them as they are"),
             ','),
      Joined(ParsedFlag("node-partitions", "LIST", partitions.by_node, ParseNodeDeclarations,
                        "Partition modes for single nodes, such as gpu-7:cpx;gpu-8:dpx"),
             ';'),
      SwitchFlag("partition-eviction", partitions.evict,
                 "Evict the pods of a card that must change its partition mode, instead of waiting "
                 "for them to end")};
}

Flags EnforcementFlags(PluginOptions& options) {
  return {SwitchFlag("dmem-backend", options.dmem.enabled,
                     "Cap pods' VRAM with the dmem cgroup, where the node has it"),
          NumberFlag("dmem-headroom", options.dmem.headroom.count, 0, kMaxMiB,
                     "MiB that the dmem cgroup allows above a pod's limit, for page tables and the "
                     "kernel's other buffers"),
          SwitchFlag("supervise", options.wants_supervisor,
                     "Run under a supervisor, which keeps kubelet waiting while it restarts a "
                     "crashed plugin"),
          SwitchFlag("block-scale-down", options.blocks_scale_down,
                     "While the node has GPU pods, tell autoscalers not to remove it"),
          SwitchFlag("musl-fail-closed", options.kill_over_limit,
                     "If a container is over its GPU memory limit and has no dmem cap, kill its "
                     "largest GPU process"),
          ChoiceFlag<bool>("queue-save-areas", options.grants.save_areas_in_vram,
                           {{"host", false}, {"vram", true}},
                           "Where a slice keeps the areas in which the driver saves its queues: in "
                           "the pod's RAM (host), or in the slice where they fit (vram)"),
          SwitchFlag("visible-devices-env", options.grants.visible_devices_env,
                     "Set ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES in containers. Exclusive "
                     "mode never sets them"),
          NumberFlag(
              "hip-log-level", options.hip_log_level, 0, 4,
              "The value of LIBHIP_LOG_LEVEL in containers that share a GPU. 0 leaves it unset")};
}

}  // namespace

Flags InventoryFlags(PluginOptions& options) {
  OfferOptions& offer = options.offer;
  return {
      ChoiceFlag<Mode>("mode", offer.mode,
                       {{"coordinator", Mode::kCoordinator},
                        {"hami", Mode::kHami},
                        {"exclusive", Mode::kExclusive}},
                       "Which scheduler places GPU pods: amvgpu's (coordinator), HAMi's (hami), or "
                       "the default one, for whole GPUs only (exclusive)"),
      NumberFlag("split-count", offer.split_count, 0, 128,
                 "How many containers may share a device. 0 means 10, but 6 for a cpx partition "
                 "and 2 for gfx12 and newer GPUs"),
      Joined(ParsedFlag("exclude-gpus", "LIST", offer.excluded, ParseExclusions,
                        "GPUs not to offer to pods: PCI addresses, cardN, ids from `amvgpud "
                        "inspect`, or apu for integrated GPUs"),
             ','),
      ReservedMemoryFlag(offer),
      ParsedFlag(
          "operating-mode", "cu|partition", offer.sharing, ParseSharing,
          "By default containers share undivided cards, but not partitions. With cu they share "
          "partitions too. With partition they share only cards that cannot be partitioned"),
      ChoiceFlag<bool>("resource-naming-strategy", offer.mixed_naming,
                       {{"single", false}, {"mixed", true}},
                       "With single, pods request every device as amd.com/gpu. With mixed, they "
                       "request partitions as amd.com/cpx_nps4 and so on"),
      TextFlag("sysfs-root", options.hardware.sysfs_root, "Where the node's /sys is mounted"),
      TextFlag("dev-root", options.hardware.dev_root, "Where the node's /dev is mounted"),
      TextFlag(
          "smi-library", options.hardware.smi_library,
          "The ROCm SMI library to load, version 6.4 or later. Leave it empty to read only sysfs")};
}

Flags NodeFolderFlags(NodeFolders& folders) {
  return {
      TextFlag("kubelet-dir", folders.kubelet, "Where kubelet's root directory is mounted"),
      TextFlag("state-dir", folders.state,
               "The directory for pods' GPU allocations and the library that limits them. It "
               "must have the same path on the node"),
      TextFlag("claim-files-dir", folders.claim_files,
               "The directory for the files that containers mount under DRA. It must have the same "
               "path on the node. Default: --state-dir"),
      TextFlag("cgroup-root", folders.cgroups, "Where the node's /sys/fs/cgroup is mounted"),
      TextFlag("cdi-spec-dir", folders.cdi_specs,
               "Write a CDI spec to this directory, and give kubelet CDI names instead of "
               "device nodes. Default: do not use CDI"),
      TextFlag("claim-cdi-dir", folders.claim_cdi_specs,
               "Where the node's /var/run/cdi is mounted. The DRA driver writes a CDI spec there "
               "for each pod that it serves")};
}

Flags PluginFlags(PluginOptions& options) {
  const Flags own = {
      TextFlag("node-name", options.node_name, "The name of the Node that the plugin runs on",
               "NODE_NAME"),
      TextFlag("own-namespace", options.own_namespace,
               "The namespace of the plugin's own pod; leave it out if it runs in none"),
      KubeconfigFlag(options.kubeconfig),
      TextFlag("proc-root", options.hardware.proc_root, "Where the node's /proc is mounted"),
      TextFlag("hook-library", options.hook_library,
               "The library that is preloaded into containers to limit their GPU use. Default: "
               "../lib/libamvgpu.so, relative to this program"),
      ProbeAddressFlag(options.probe_address),
      DeliveryFlag(options.delivery),
      TextFlag("runtime-socket", options.runtime_socket,
               "containerd's socket, on which the plugin asks whether CDI is enabled. Only DRA "
               "needs that. Leave it empty not to ask"),
      ChoiceFlag<bool>("allocator-policy", options.spread_whole_gpus,
                       {{"besteffort", false}, {"binpack", false}, {"spread", true}},
                       "How exclusive mode picks several GPUs: besteffort and binpack take the "
                       "closest by XGMI and NUMA, spread the farthest apart"),
      SwitchFlag("node-labels", options.node_labels,
                 "Set the same node labels as ROCm's node labeller")};
  return InventoryFlags(options) + NodeFolderFlags(options.folders) + own +
         HealthFlags(options.health) + PartitionFlags(options.partitions) +
         EnforcementFlags(options);
}

Flags CoordinatorFlags(CoordinatorOptions& options) {
  const Flags own = {
      KubeconfigFlag(options.kubeconfig),
      TextFlag("lease-name", options.lease_name,
               "This replica is the leader while the kube-scheduler in its pod holds this Lease. "
               "If empty, it is always the leader"),
      TextFlag("identity", options.identity,
               "The host name under which this pod's kube-scheduler holds the Lease. Default: this "
               "host's name"),
      TextFlag("extender-address", options.extender_address,
               "The address on which to serve kube-scheduler's extender calls. It must be a "
               "loopback address"),
      TextFlag("webhook-address", options.webhook_address,
               "The address on which to serve the admission webhook"),
      ProbeAddressFlag(options.probe_address),
      TextFlag(
          "webhook-config", options.webhook_config,
          "The name of the MutatingWebhookConfiguration that the coordinator keeps up to date"),
      TextFlag("late-webhook-config", options.late_webhook_config,
               "The name of a second MutatingWebhookConfiguration, which runs after other webhooks "
               "and gets the same certificate"),
      TextFlag("pod-name", options.pod_name,
               "The name of the coordinator's own pod. The coordinator records its settings there, "
               "and checks the version of the pod's kube-scheduler"),
      SwitchFlag("correct-scheduler-image", options.corrects_scheduler_image,
                 "Change the tag of this pod's kube-scheduler image to the API server's version. "
                 "The chart sets this when it had to guess the version"),
      TextFlag(
          "cert-file", options.certificate.file,
          "The file with the webhook's TLS certificate. Default: the coordinator issues its own"),
      TextFlag("key-file", options.certificate.key_file,
               "The file with the private key for --cert-file"),
      NumberFlag("cert-seconds", options.certificate.lifetime_seconds, 10, 365 * 86'400,
                 "Seconds for which a certificate that the coordinator issues is valid")};
  return PlacementFlags(options.settings) + QuotaFlags(options.settings) + own;
}

Flags HelmHookFlags(CleanupOptions& options) {
  return {KubeconfigFlag(options.kubeconfig),
          TextFlag("own-namespace", options.own_namespace, "The namespace of the Helm release")};
}

Flags RemovalCheckFlags(CleanupOptions& options) { return {KubeconfigFlag(options.kubeconfig)}; }

Flags CleanupFlags(CleanupOptions& options) {
  return HelmHookFlags(options) +
         Flags{TextFlag("release", options.release,
                        "The name of the Helm release that was uninstalled"),
               TextFlag("lease-name", options.lease_name,
                        "The name of the coordinator's Lease, which is deleted"),
               TextFlag("node-pod", options.node_pod,
                        "The pod that runs `amvgpud cleanup-node` on each node, as JSON. If empty, "
                        "the nodes keep their files")};
}

}  // namespace amvgpu
