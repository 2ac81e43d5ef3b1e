# docs/reference.md explains every value, and docs/concepts.md the terms. The schema rejects unknown
# values, but does not check the keys inside resources, tolerations and affinity.

# Which scheduler places GPU pods:
#   coordinator  amvgpu's scheduler; slices and whole devices
#   hami         HAMi's scheduler, which you install yourself
#   exclusive    the default scheduler; whole cards and partitions only
mode: coordinator

# How a new pod's slice reaches its container. A pod keeps the delivery that it was created with.
#   device-plugin  through kubelet's device plugin API
#   dra            through a ResourceClaim. Needs coordinator mode, Kubernetes 1.34 and a runtime with CDI
delivery: device-plugin

deviceClass:
  # Under dra, create the DeviceClass gpu.amd.com unless the cluster has one. `helm template` and Argo CD
  # cannot see that: with them, turn this off to keep the class that AMD's operator has created.
  create: true

# The device plugin, which runs on every node.
dp:
  # The coordinator and the chart's Jobs run this image too. `make image` builds it.
  image:
    repository: localhost/amvgpu
    tag: ""  # default: the chart's appVersion
    pullPolicy: IfNotPresent
  # How many containers may share a device. 0 means 10, but 6 for a cpx partition before
  # gfx1250, and 2 on RDNA 4.
  splitCount: 0
  # GPUs not to offer: PCI addresses, cardN, ids from `amvgpud inspect`, or apu. Give a list, or one
  # comma-separated string.
  excludeGPUs: []
  # MiB of each device that is not offered to pods, or auto for what the driver keeps for itself.
  reservedMemory: 0
  # How exclusive mode picks several devices: besteffort or binpack for the closest by XGMI and NUMA,
  # spread for the farthest apart.
  allocatorPolicy: besteffort
  # Seconds between health probes of the devices. With 0, each is probed only when it is found.
  healthPulse: 10
  # A card with more uncorrectable errors than this in one hardware block is taken out of service.
  eccThreshold: 0
  # Listen for GPU resets. This keeps /dev/kfd open, so other tools cannot switch partition modes.
  resetEvents: true
  # Where AMD's Device Metrics Exporter has its socket on the node. Empty for none.
  exporterSocketDir: /var/lib/amd-metrics-exporter
  # The partition modes on every node, such as cpx or "spx,0000:83:00.0=cpx_nps4". If this is empty,
  # the cards stay as they are.
  computePartition: ""
  # The same for single nodes, such as {gpu-7: cpx}. A node's annotations override both.
  nodePartitions: {}
  # Evict the pods of a card that must change its mode. By default the switch waits for them.
  partitionEviction: false
  # By default containers share undivided cards, but not partitions. With cu they share partitions
  # too. With partition they share only cards that cannot be partitioned.
  operatingMode: ""
  # single or mixed. With mixed, pods ask for partitions as amd.com/cpx_nps4 and so on.
  resourceNamingStrategy: single
  # Set ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES in containers. A container gets only its own
  # devices either way. A pod's annotation amvgpu.io/visible-devices-env overrides this.
  visibleDevicesEnv: true
  # Where a slice keeps the areas in which the driver saves its queues: host for the pod's RAM, or
  # vram for the slice, where they fit.
  queueSaveAreas: host
  # LIBHIP_LOG_LEVEL for sliced containers, 1 to 4. 0 leaves it unset.
  hipLogLevel: 0
  # Cap pods' VRAM with the dmem cgroup, where the node has it.
  dmemBackend: true
  # MiB that a dmem cap allows above the limit, for page tables and the kernel's other buffers.
  dmemHeadroom: 256
  # If a container is over its limit and has no dmem cap, kill its largest GPU process.
  muslFailClosed:
    enabled: false
  # Under delivery=device-plugin, a second small process restarts a crashed plugin and keeps kubelet
  # waiting meanwhile. Without it, a crash fails the pods that are just arriving on the node.
  supervise: true
  # While a node has GPU pods, tell cluster-autoscaler and Karpenter not to remove it.
  blockScaleDown: true
  # Give kubelet CDI names in place of device nodes. Needs containerd 1.7 with CDI on, or CRI-O.
  cdi:
    enabled: false
    specDir: /var/run/cdi
  # Paths on the node.
  kubeletDir: /var/lib/kubelet
  devicePluginDir: ""  # default: /var/lib/kubelet/device-plugins, whatever kubelet's --root-dir is
  stateDir: /var/lib/amvgpu
  cgroupRoot: /sys/fs/cgroup
  # Under dra, the plugin asks the container runtime here whether it has CDI. containerd 1.7 needs this.
  runtimeSocket: /run/containerd/containerd.sock
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  # Placement: see `tolerations` below.
  tolerations: null
  nodeSelector: {}
  affinity: {}
  priorityClassName: system-node-critical
  podAnnotations: {}
  podLabels: {}
  # The new plugin starts before the old one stops, because kubelet fails a GPU pod that is bound
  # while no plugin is running.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}

# The scheduler and webhook. It is installed only in coordinator mode.
coordinator:
  # The leader schedules pods. All replicas serve the webhook.
  replicas: 2
  schedulerName: amvgpu
  # GPU pods that name one of these schedulers are given to amvgpu's. GPU pods that name any other
  # non-default scheduler are rejected. Pods without GPUs keep their scheduler.
  acceptSchedulerNames: [hami-scheduler]
  # For pods that set no policy. Nodes: binpack or spread. Devices: spread, binpack, numa, mutex,
  # topology-aware, or a comma-separated list of these.
  nodeSchedulerPolicy: binpack
  gpuSchedulerPolicy: spread
  # Defaults for amd.com/gpu, amd.com/gpumem and amd.com/gpucores. A size of 0 is the whole device.
  defaultGPUNum: 1
  defaultMemory: 0
  defaultCores: 0
  # Let slices that set only a memory size share a device's CUs. By default each books all of them.
  computeSharing: false
  # How long devices stay reserved for a pod if kube-scheduler rejects their node.
  holdSeconds: 30
  # The node label whose values are Projects' zones.
  zoneLabel: amvgpu.io/zone
  # A job or pod group is evicted if its pods are not all running this long after its admission.
  # 0 means no limit.
  groupTimeoutSeconds: 1800
  # The longest grace period for a pod that is pre-empted under a quota.
  longestGraceSeconds: 600
  # How long smaller pods may pass a waiting pod that has the better right. After that, room is kept
  # for it as it becomes free.
  reserveAfterSeconds: 300
  fairSharing:
    # Borrowers share idle room by their weights, and may pre-empt those that have more than their share.
    enabled: false
    # Past use counts too, and half as much after this long. With 0, only present use counts.
    halfLifeSeconds: 0
  autoscaler:
    # Show waiting pods to cluster-autoscaler or Karpenter, as placeholder pods that ask for nodes.
    enabled: false
    # MiB of a new node's card, for a pod that may use none of the nodes that exist.
    cardMemory: 196608
  # Further kinds of owner whose queue labels and annotations count. The coordinator may list and watch
  # each. Write argoproj.io/v1alpha1/Workflow, and add /RESOURCE if the plural is irregular; or write
  # {apiVersion: argoproj.io/v1alpha1, kind: Workflow, resource: workflows}.
  ownerKinds: []
  kueue:
    # Enforce the quotas of Kueue's objects. Leave it off while you run Kueue, or if you may do so later.
    enabled: false
    # With that, install those of Kueue's CRDs that the cluster lacks. `helm template` and Argo CD cannot
    # see which it has: with them, turn this off to keep the CRDs that Kueue installed.
    installCRDs: true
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
  # Set this if the API server cannot reach pod addresses. Each replica then needs a node of its own.
  hostNetwork: false
  ports: {webhook: 9443, probes: 9395, extender: 9396}
  # The unmodified kube-scheduler that runs in each coordinator pod.
  kubeScheduler:
    image:
      repository: registry.k8s.io/kube-scheduler
      tag: ""  # default: the cluster's version
    resources:
      requests: {cpu: 100m, memory: 128Mi}
    # Give it the same gates as the cluster's own, such as {DRAConsumableCapacity: true}.
    featureGates: {}

# The dashboard as a Service, behind a login. See docs/console.md.
console:
  enabled: false
  # Where browsers reach the Service, through an Ingress of yours, such as https://gpus.example.com.
  url: ""
  oidc:
    # The API server must trust this issuer, and accept this client as an audience.
    issuer: ""
    clientId: ""
    # A Secret in the release's namespace, with the keys client-secret and cookie-secret.
    existingSecret: ""
    # Beside openid. They must give the claims from which the API server takes users and groups.
    scopes: [email]
    # A ConfigMap with the key ca.crt, for an issuer with a private authority.
    caConfigMap: ""
  # For the kubeconfigs that members download: the API server's address, and kubelogin's client.
  kubeconfig: {server: "", clientId: ""}
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  proxy:
    image:
      repository: quay.io/oauth2-proxy/oauth2-proxy
      tag: v7.15.1
    resources:
      requests: {cpu: 10m, memory: 32Mi}
    extraArgs: []
  tolerations: null
  nodeSelector: {}
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}

# Have the plugin set the same node labels as ROCm's node labeller.
labeller:
  enabled: true

monitor:
  # Both need the Prometheus operator.
  serviceMonitor:
    enabled: false
  alerts:
    enabled: false
  # Labels for those two objects, such as {release: kube-prometheus-stack}.
  labels: {}
  # A ConfigMap with a dashboard, for Grafana's sidecar.
  dashboard:
    enabled: false

networkPolicy:
  # Block incoming traffic, except to the webhook and the metrics.
  enabled: true
  # The peers that may read the metrics, which contain pod names. Empty allows everyone.
  # `kubectl amvgpu` reads them through the API server.
  metricsFrom: []

# After `helm uninstall`, remove amvgpu's scheduling gates, annotations, labels and unused files.
cleanup:
  enabled: true
  # Refuse `helm uninstall` while pods have GPUs through DRA. Without the plugin they could never end.
  checkClaims: true
  # Placement of the chart's Jobs. By default they tolerate whatever the other components do.
  tolerations: null
  nodeSelector: {}
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}

podSecurity:
  # Before installing, label the release's namespace so that Pod Security admits the privileged plugin.
  labelNamespace: false

# A ResourceQuota for the critical priority classes, without which GKE rejects amvgpu's pods.
priorityQuota:
  enabled: true

# Grant the SecurityContextConstraints that the pods need: true, false, or auto to do so if the
# cluster has that API.
openshift:
  enabled: auto

# debug, info, warning or error.
logLevel: info
imagePullSecrets: []

# Run the plugin only on nodes with these labels. This is optional: without an AMD GPU it is idle.
node_selector_enabled: false
node_selector:
  feature.node.kubernetes.io/amd-gpu: "true"
# For each component (dp, coordinator, console, cleanup) that has no tolerations of its own. A component's
# nodeSelector is added to kubernetes.io/os: linux and kubernetes.io/arch: amd64. Set either of those
# to "" to drop it.
tolerations:
  - {key: amd.com/gpu, operator: Exists}
  - {key: CriticalAddonsOnly, operator: Exists}
