#include "cmd/amvgpud/flags.h"

#include "daemon/inventory/offer.h"

namespace amvgpu {
namespace {

StatusOr<std::vector<std::string>> ParseExclusions(const std::string& list) {
  std::vector<std::string> excluded;
  for (const std::string& entry : SplitList(list)) {
    ASSIGN_OR_RETURN(excluded.emplace_back(), NormalizeExclusion(entry));
  }
  return excluded;
}

Flag KubeconfigFlag(std::string& path) {
  return TextFlag("kubeconfig", path, "Default: the pod's service account", "KUBECONFIG");
}

Flag ProbeAddressFlag(std::string& address) {
  return TextFlag("probe-address", address, "Serves /healthz, /readyz and /metrics");
}

Flags HealthFlags(HealthOptions& health) {
  return {NumberFlag("pulse", health.pulse_seconds, 0, 86'400,
                     "Seconds between probes of healthy GPUs; 0 probes only at discovery"),
          NumberFlag("ecc-threshold", health.ecc_threshold, 0, 1'000'000,
                     "More uncorrectable errors than this in one block are a lasting fault"),
          SwitchFlag("reset-events", health.reset_events,
                     "Listen for resets, with a helper process that keeps /dev/kfd open"),
          TextFlag("exporter-socket", health.exporter_socket,
                   "Of AMD's metrics exporter; empty for none")};
}

Flags PartitionFlags(PartitionOptions& partitions) {
  return {Joined(ParsedFlag("compute-partition", "MODES", partitions.for_all_nodes,
                            ParseDeclaration, "Such as cpx, or spx,0000:83:00.0=cpx_nps4"),
                 ','),
          Joined(ParsedFlag("node-partitions", "LIST", partitions.by_node, ParseNodeDeclarations,
                            "The same for single nodes, such as gpu-7:cpx;gpu-8:dpx"),
                 ';'),
          SwitchFlag("partition-eviction", partitions.evict,
                     "Evict the pods of a card that must change its mode")};
}

Flags EnforcementFlags(PluginOptions& options) {
  return {SwitchFlag("dmem-backend", options.dmem.enabled,
                     "Cap pods' VRAM with the dmem cgroup, where the node has it"),
          NumberFlag("dmem-headroom", options.dmem.headroom.count, 0, kMaxMiB,
                     "MiB that a dmem cap allows above the limit"),
          SwitchFlag("musl-fail-closed", options.kill_over_limit,
                     "Kill a process whose container is over its limit and has no dmem cap"),
          NumberFlag("hip-log-level", options.hip_log_level, 0, 4,
                     "LIBHIP_LOG_LEVEL for sliced containers; 0 leaves it unset")};
}

}  // namespace

Flags InventoryFlags(PluginOptions& options) {
  OfferOptions& offer = options.offer;
  return {
      ChoiceFlag<Mode>("mode", offer.mode,
                       {{"coordinator", Mode::kCoordinator},
                        {"hami", Mode::kHami},
                        {"exclusive", Mode::kExclusive}},
                       "Who places pods: our scheduler, HAMi's, or for whole GPUs the default one"),
      NumberFlag("split-count", offer.split_count, 0, 128,
                 "Containers that may share a GPU; 0 means 10, or 2 from gfx12 on"),
      Joined(ParsedFlag("exclude-gpus", "LIST", offer.excluded, ParseExclusions,
                        "GPUs to leave alone: PCI addresses, cardN, ids, or apu"),
             ','),
      NumberFlag("reserved-memory", offer.reserved_memory.count, 0, kMaxMiB,
                 "MiB of each GPU that is not offered"),
      ParsedFlag(
          "operating-mode", "cu|partition", offer.sharing, ParseSharing,
          "cu: containers share partitions too; partition: they share no card that can be divided"),
      ChoiceFlag<bool>("resource-naming-strategy", offer.mixed_naming,
                       {{"single", false}, {"mixed", true}},
                       "With mixed, partitions are asked for as amd.com/cpx_nps4 and so on"),
      TextFlag("sysfs-root", options.hardware.sysfs_root, "Stands for /sys"),
      TextFlag("dev-root", options.hardware.dev_root, "Stands for the node's /dev"),
      TextFlag("smi-library", options.hardware.smi_library,
               "ROCm SMI, 6.4 or later; empty for none")};
}

Flags NodeFolderFlags(NodeFolders& folders) {
  return {TextFlag("kubelet-dir", folders.kubelet, "kubelet's root folder"),
          TextFlag("state-dir", folders.state,
                   "Holds grants and the hook; must have the same path on the node"),
          TextFlag("cgroup-root", folders.cgroups, "The node's cgroup tree"),
          TextFlag("cdi-spec-dir", folders.cdi_specs,
                   "Keep a CDI spec here, and give kubelet CDI names")};
}

Flags PluginFlags(PluginOptions& options) {
  const Flags own = {
      TextFlag("node-name", options.node_name, "This node's name", "NODE_NAME"),
      TextFlag("own-namespace", options.own_namespace, "Where amvgpu is installed"),
      KubeconfigFlag(options.kubeconfig),
      TextFlag("proc-root", options.hardware.proc_root, "The node's /proc"),
      TextFlag("hook-library", options.hook_library,
               "Default: ../lib/libamvgpu.so, from this program"),
      ProbeAddressFlag(options.probe_address),
      ChoiceFlag<bool>("allocator-policy", options.spread_whole_gpus,
                       {{"besteffort", false}, {"binpack", false}, {"spread", true}},
                       "In exclusive mode: choose the closest GPUs or, with spread, the farthest"),
      SwitchFlag("node-labels", options.node_labels, "Keep the labels of ROCm's node labeller")};
  return InventoryFlags(options) + NodeFolderFlags(options.folders) + own +
         HealthFlags(options.health) + PartitionFlags(options.partitions) +
         EnforcementFlags(options);
}

Flags CoordinatorFlags(CoordinatorOptions& options) {
  const Flags own = {
      KubeconfigFlag(options.kubeconfig),
      TextFlag("lease-name", options.lease_name,
               "Lead while our kube-scheduler holds this Lease; empty for always"),
      TextFlag("identity", options.identity, "Our kube-scheduler's host name; default: ours"),
      TextFlag("extender-address", options.extender_address,
               "Serves kube-scheduler; must be on loopback"),
      TextFlag("webhook-address", options.webhook_address, "Serves the admission webhook"),
      ProbeAddressFlag(options.probe_address),
      TextFlag("webhook-config", options.webhook_config, "Our MutatingWebhookConfiguration"),
      TextFlag("late-webhook-config", options.late_webhook_config,
               "A second one, which runs after other webhooks and gets the same certificate"),
      TextFlag("pod-name", options.pod_name,
               "Our pod. It gets our settings as an annotation, and its kube-scheduler's version "
               "is checked"),
      SwitchFlag("correct-scheduler-image", options.corrects_scheduler_image,
                 "Its tag is the chart's guess: change it in this pod to the API server's version"),
      TextFlag("cert-file", options.certificate.file,
               "The webhook's certificate; default: issue our own"),
      TextFlag("key-file", options.certificate.key_file, "Its key"),
      NumberFlag("cert-seconds", options.certificate.lifetime_seconds, 10, 365 * 86'400,
                 "The lifetime of our own certificates")};
  return PlacementFlags(options.settings) + QuotaFlags(options.settings) + own;
}

Flags HelmHookFlags(CleanupOptions& options) {
  return {KubeconfigFlag(options.kubeconfig),
          TextFlag("own-namespace", options.own_namespace, "The release's namespace")};
}

Flags CleanupFlags(CleanupOptions& options) {
  return HelmHookFlags(options) +
         Flags{TextFlag("release", options.release, "The name that it had"),
               TextFlag("lease-name", options.lease_name, "The coordinator's Lease"),
               TextFlag("node-pod", options.node_pod,
                        "JSON: the pod that runs cleanup-node; empty for none")};
}

}  // namespace amvgpu
