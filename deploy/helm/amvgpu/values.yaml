# Who places GPU pods:
#   coordinator  our scheduler; slices and whole GPUs
#   hami         HAMi's scheduler, which you install yourself
#   exclusive    the default scheduler; whole GPUs and partitions only
mode: coordinator

# The node plugin.
dp:
  # The coordinator runs this image too. `make image` builds it.
  image:
    repository: localhost/amvgpu
    tag: ""  # default: the chart's appVersion
    pullPolicy: IfNotPresent
  # Containers that may share a GPU. 0 means 10, or 2 from gfx12 on.
  splitCount: 0
  # PCI addresses, cardN, ids from `amvgpud inspect`, or apu: a list, or one comma-separated string.
  excludeGPUs: []
  # MiB of each GPU that is not offered.
  reservedMemory: 0
  # In exclusive mode: besteffort or binpack for the closest GPUs, spread for the farthest.
  allocatorPolicy: besteffort
  # Seconds between probes of healthy GPUs. 0 probes only at discovery.
  healthPulse: 10
  # More uncorrectable errors than this, in one block of a card, are a lasting fault.
  eccThreshold: 0
  # Listen for resets. The listener keeps /dev/kfd open, which blocks other tools' partition switches.
  resetEvents: true
  # Where AMD's Device Metrics Exporter has its socket on the node. Empty for none.
  exporterSocketDir: /var/lib/amd-metrics-exporter
  # The cards' modes on every node, such as cpx, or "spx,0000:83:00.0=cpx_nps4". Empty leaves them alone.
  computePartition: ""
  # The same for single nodes, such as {gpu-7: cpx}. A node's annotations beat both.
  nodePartitions: {}
  # Evict the pods of a card that must change its mode. By default it waits for them to end.
  partitionEviction: false
  # cu: containers share partitions too. partition: they share no card that can be divided.
  operatingMode: ""
  # With mixed, pods ask for partitions as amd.com/cpx_nps4 and so on.
  resourceNamingStrategy: single
  # LIBHIP_LOG_LEVEL for sliced containers, 1 to 4. 0 leaves it unset.
  hipLogLevel: 0
  # Cap pods' VRAM with the dmem cgroup, where the node has it.
  dmemBackend: true
  # MiB that a dmem cap allows above the limit, for page tables and the kernel's other buffers.
  dmemHeadroom: 256
  # Kill a process whose container is over its limit and has no dmem cap.
  muslFailClosed:
    enabled: false
  # Give kubelet CDI names in place of device nodes. Needs containerd 1.7 with CDI on, or CRI-O.
  cdi:
    enabled: false
    specDir: /var/run/cdi
  # Paths on the node.
  kubeletDir: /var/lib/kubelet
  devicePluginDir: ""  # default: /var/lib/kubelet/device-plugins, whatever kubelet's --root-dir is
  stateDir: /var/lib/amvgpu
  cgroupRoot: /sys/fs/cgroup
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  # Placement: see `tolerations` below.
  tolerations: null
  nodeSelector: {}
  affinity: {}
  priorityClassName: system-node-critical
  podAnnotations: {}
  podLabels: {}
  # The new plugin starts before the old one stops: a pod that is bound while none answers fails.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}

coordinator:
  # One decides. All serve the webhook.
  replicas: 2
  schedulerName: amvgpu
  # GPU pods that name one of these schedulers get ours. Those that name any other are refused.
  acceptSchedulerNames: [hami-scheduler]
  # For pods that name no policy. Nodes: binpack or spread. Cards: spread, binpack, numa, mutex,
  # topology-aware, or a comma list.
  nodeSchedulerPolicy: binpack
  gpuSchedulerPolicy: spread
  # For omitted limits. A size of 0 is the whole card.
  defaultGPUNum: 1
  defaultMemory: 0
  defaultCores: 0
  # Slices that give only memory share a card's CUs, where they would otherwise book them all.
  computeSharing: false
  # How long room is kept for a pod that kube-scheduler does not take there.
  holdSeconds: 30
  # The node label whose values are Projects' zones.
  zoneLabel: amvgpu.io/zone
  # A job or pod group whose pods have not all started by then is evicted. 0 is no limit.
  groupTimeoutSeconds: 1800
  # A pod that is pre-empted for a quota has its own grace period, up to this.
  longestGraceSeconds: 600
  # Install Kueue's kinds and keep their quotas. Leave it off if Kueue itself runs, or ever will.
  kueue:
    enabled: false
  # Take the webhook's certificate from cert-manager. By default the coordinator issues its own.
  certManager:
    enabled: false
    issuerRef: {}  # default: a self-signed Issuer
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  # Placement: see `tolerations` below. By default the replicas prefer different nodes, without GPUs.
  tolerations: null
  nodeSelector: {}
  affinity: {}
  priorityClassName: system-cluster-critical
  podAnnotations: {}
  podLabels: {}
  # For an API server that cannot reach pods' addresses. Each replica then needs a node of its own.
  hostNetwork: false
  ports: {webhook: 9443, probes: 9395, extender: 9396}
  # A stock kube-scheduler runs beside the coordinator.
  kubeScheduler:
    image:
      repository: registry.k8s.io/kube-scheduler
      tag: ""  # default: the cluster's version
    resources:
      requests: {cpu: 100m, memory: 128Mi}

# The labels of ROCm's node labeller.
labeller:
  enabled: true

monitor:
  # Both need the Prometheus operator.
  serviceMonitor:
    enabled: false
  alerts:
    enabled: false
  # For both, such as {release: kube-prometheus-stack}.
  labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false

networkPolicy:
  # Closes all ports but the webhook's and the metrics'.
  enabled: true
  # The peers that may read metrics, which name pods. Empty for all. `kubectl amvgpu` reads them
  # through the API server.
  metricsFrom: []

# After `helm uninstall`, lift gates and remove our annotations, labels and unused files.
cleanup:
  enabled: true
  # Placement of the chart's Jobs. With no tolerations of their own they have those of all other parts.
  tolerations: null
  nodeSelector: {}
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}

podSecurity:
  # Before installing, label the release's namespace so that Pod Security admits the privileged plugin.
  labelNamespace: false

# A ResourceQuota for the critical priority classes, without which GKE admits none of our pods.
priorityQuota:
  enabled: true

# Grant the SecurityContextConstraints that the pods need: true, false, or auto where the API has them.
openshift:
  enabled: auto

# debug, info, warning or error.
logLevel: info
imagePullSecrets: []

# Keeps the node plugin on the nodes with these labels. On a node without an AMD GPU it idles.
node_selector_enabled: false
node_selector:
  feature.node.kubernetes.io/amd-gpu: "true"
# For every part that has no tolerations of its own. A part's nodeSelector adds to
# kubernetes.io/os: linux and kubernetes.io/arch: amd64; give either as "" to drop it.
tolerations:
  - {key: amd.com/gpu, operator: Exists}
  - {key: CriticalAddonsOnly, operator: Exists}
