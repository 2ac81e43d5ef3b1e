# Made by scripts/manifests from the chart. docs/install.md says how to use it.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: amvgpu-plugin
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: plugin
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: amvgpu
      app.kubernetes.io/instance: amvgpu
      app.kubernetes.io/component: plugin
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: probes}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: amvgpu-coordinator
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: coordinator
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: amvgpu
      app.kubernetes.io/instance: amvgpu
      app.kubernetes.io/component: coordinator
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: probes}]
    - ports: [{port: webhook}]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: amvgpu-critical-pods
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: critical-pods
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: amvgpu-coordinator
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: coordinator
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: amvgpu
      app.kubernetes.io/instance: amvgpu
      app.kubernetes.io/component: coordinator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: amvgpu-coordinator
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: coordinator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: amvgpu-plugin
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: plugin
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: amvgpu-scheduler
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: scheduler
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceNamespace: "amvgpu-system"
      resourceName: amvgpu-coordinator
    clientConnection: {qps: 500, burst: 1000}
    # A sample is drawn before the extender is asked, and may miss the only free card.
    percentageOfNodesToScore: 100
    profiles:
      - schedulerName: "amvgpu"
        plugins:
          # These would spread pods over nodes against the node policy.
          score:
            disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
        pluginConfig:
          - {name: PodTopologySpread, args: {defaultingType: List}}
      - schedulerName: "amvgpu-claims"
        plugins:
          # These would spread pods over nodes against the node policy.
          score:
            disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
        pluginConfig:
          - {name: PodTopologySpread, args: {defaultingType: List}}
    extenders:
      - urlPrefix: http://127.0.0.1:9396
        filterVerb: filter
        prioritizeVerb: prioritize
        preemptVerb: preempt
        bindVerb: bind
        weight: 1  # low, so that a pod's preferred affinities win
        nodeCacheCapable: true
        httpTimeout: 30s
        managedResources:
          # The extender checks the node's allocatable itself. A slice that kube-scheduler had
          # rejected for it would not be tried again when it rises.
          - {name: amd.com/gpu, ignoredByScheduler: true}
          - {name: amd.com/gpumem, ignoredByScheduler: true}
          - {name: amd.com/gpumem-percentage, ignoredByScheduler: true}
          - {name: amd.com/gpucores, ignoredByScheduler: true}
          # The webhook's marks on pods that get their GPUs through DRA. No node has them.
          - {name: amvgpu.io/gpu, ignoredByScheduler: true}
          - {name: amvgpu.io/claims, ignoredByScheduler: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projects.amvgpu.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: amvgpu.io
  scope: Cluster
  names: {kind: Project, plural: projects, singular: project}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: GPUs, type: string, jsonPath: .status.ensured.gpus}
        - {name: Used, type: string, jsonPath: .status.used.gpus}
        - {name: Borrowed, type: string, jsonPath: .status.borrowed.gpus}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Waiting, type: integer, jsonPath: .status.waiting}
        - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Limit, type: string, jsonPath: .spec.limit.gpus, priority: 1}
        - {name: Parent, type: string, jsonPath: .spec.parent, priority: 1}
        - {name: Weight, type: number, jsonPath: .spec.weight, priority: 1}
        - {name: Min Run Seconds, type: integer, jsonPath: .spec.minRunSeconds, priority: 1}
        - {name: Idle Timeout Seconds, type: integer, jsonPath: .spec.idleTimeoutSeconds, priority: 1}
        - {name: Zones, type: string, jsonPath: .spec.zones, priority: 1}
        - {name: Description, type: string, jsonPath: .spec.description, priority: 1}
      schema:
        openAPIV3Schema:
          description: An ensured share of the cluster for the namespace of the same name.
          type: object
          properties:
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
            spec:
              type: object
              properties:
                description: {type: string, maxLength: 1024}
                quota:
                  description: What is ensured. The project borrows more while it is idle.
                  type: object
                  properties:
                    gpus: {"description":"Physical cards, such as 2 or \"2.5\".","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                    cpu: {"description":"Cores.","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                    memory: {"description":"Such as 800Gi.","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                    ephemeral-storage: {"description":"Such as 150G.","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                limit:
                  description: The most that the project and its children may use, borrowed room included.
                  type: object
                  properties:
                    gpus: {"description":"Physical cards, such as 2 or \"2.5\".","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                    cpu: {"description":"Cores.","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                    memory: {"description":"Such as 800Gi.","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                    ephemeral-storage: {"description":"Such as 150G.","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                parent:
                  description: The Project out of whose quota this one's is taken.
                  type: string
                  maxLength: 63
                  pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$'
                weight:
                  description: Its share of idle room under fair sharing, relative to its siblings. The default is 1.
                  type: number
                  minimum: 0
                  maximum: 1000000
                minRunSeconds:
                  description: Until a workload has run this long, only a project within its ensured quota may pre-empt it.
                  type: integer
                  minimum: 0
                  maximum: 31536000
                idleTimeoutSeconds:
                  description: A workload that has computed nothing for this long is pre-empted first, ensured or not, when another pod needs its room.
                  type: integer
                  minimum: 0
                  maximum: 31536000
                models:
                  description: How much of quota.gpus is ensured on each model, by a part of its name such as MI300X.
                  type: object
                  maxProperties: 16
                  additionalProperties: {"description":"Physical cards.","minimum":0,"pattern":"^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$","x-kubernetes-int-or-string":true}
                zones:
                  description: Its GPU pods run only on nodes whose zone label has one of these values.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: set
                  items: {type: string, minLength: 1, maxLength: 63}
                nodes:
                  description: Nodes whose GPUs serve this project only.
                  type: array
                  maxItems: 1024
                  x-kubernetes-list-type: set
                  items: {type: string, minLength: 1, maxLength: 253}
            status:
              type: object
              properties:
                ensured: {type: object, additionalProperties: {type: string}}
                used: {type: object, additionalProperties: {type: string}}
                borrowed: {type: object, additionalProperties: {type: string}}
                models:
                  description: Its ensured and used GPUs by model, once any Project names a model.
                  type: object
                  additionalProperties: {type: object, additionalProperties: {type: string}}
                running: {type: integer, description: "Workloads: pods, jobs and pod groups."}
                waiting: {type: integer}
                conditions: {"items":{"properties":{"lastTransitionTime":{"type":"string"},"message":{"type":"string"},"observedGeneration":{"type":"integer"},"reason":{"type":"string"},"status":{"type":"string"},"type":{"type":"string"}},"type":"object"},"type":"array"}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usagerecords.amvgpu.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: amvgpu.io
  scope: Cluster
  names: {kind: UsageRecord, plural: usagerecords, singular: usagerecord}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: The GPU time of one day in UTC, which is its name. `kubectl amvgpu usage` sums them.
          type: object
          properties:
            lastBatch: {description: "Names the last addition, so that none is made twice.", type: string}
            rows:
              type: array
              maxItems: 4096
              items:
                type: object
                required: [namespace]
                properties:
                  namespace: {type: string}
                  project: {description: Whether the namespace had a Project., type: boolean}
                  model: {description: Absent in the row that counts admissions and pre-emptions., type: string}
                  gpuMicros: {description: "Booked time, in microseconds of one whole card.", type: integer, format: int64, minimum: 0}
                  borrowedMicros: {description: The part that was not ensured., type: integer, format: int64, minimum: 0}
                  idleMicros: {description: The part in which the pod was idle., type: integer, format: int64, minimum: 0}
                  admissions: {type: integer, format: int64, minimum: 0}
                  waitMillis: {description: "How long those had waited, together.", type: integer, format: int64, minimum: 0}
                  preemptions: {type: integer, format: int64, minimum: 0}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projectreports.amvgpu.io
spec:
  group: amvgpu.io
  scope: Namespaced
  names: {kind: ProjectReport, plural: projectreports, singular: projectreport}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Written, type: date, jsonPath: .report.time}
      schema:
        openAPIV3Schema:
          description: What a Project's members may know of its quota, cards and usage. `kubectl amvgpu` shows it.
          type: object
          properties:
            report: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: amvgpu-coordinator
rules:
  # Read cards, bookings and quotas.
  - {apiGroups: [""], resources: [nodes, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  # Bind a pod, with its booking.
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  # Record a hold, lift the gate, and say why a pod waits.
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # Read what pods ask for through DRA. Make a claim for a pod's limits, and allocate claims.
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaimtemplates], verbs: [get, list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch, create, update, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [update, patch]}
  # Pre-empt: by eviction, or by deletion where a disruption budget refuses.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # Prefer victims that break no disruption budget.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  # Evict nobody from a node that cannot reach the pod's volumes.
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  # Read quotas, and show their use. A LocalQueue also tells where a real Kueue keeps the quota.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [amvgpu.io], resources: [projects], verbs: [list, watch]}
  - {apiGroups: [amvgpu.io], resources: [projects/status], verbs: [patch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch]}
  # Keep daily usage, and the reports for Projects' members.
  - {apiGroups: [amvgpu.io], resources: [usagerecords], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [amvgpu.io], resources: [projectreports], verbs: [create, patch]}
  # Read jobs' sizes, and pre-empt them by suspending them.  
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch, patch]}
  - {apiGroups: [kubeflow.org], resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get, list, watch, patch]}
  # Read the labels and annotations of other owners.  
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch]}
  # Publish the webhook's certificate, and the namespaces that a quota governs.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [amvgpu-webhook, zz-amvgpu-webhook]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: amvgpu-plugin
# The admission policies of the same name keep its writes to its own node.
rules:
  # Publish the node's GPUs, and release HAMi's lock.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  # Read bookings.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  # Report what each pod got, and have kubelet try a pod's claims again.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  # Publish the node's GPUs for DRA.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [get, list, watch, create, update, patch, delete]}
  # Tell of faults and refusals.
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
# Whoever may view a namespace may read its reports. No member may write them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: amvgpu-report-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - {apiGroups: [amvgpu.io], resources: [projectreports], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: amvgpu-coordinator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "amvgpu-coordinator" }
subjects:
  - {kind: ServiceAccount, name: amvgpu-coordinator, namespace: amvgpu-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: amvgpu-coordinator:system:kube-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler" }
subjects:
  - {kind: ServiceAccount, name: amvgpu-coordinator, namespace: amvgpu-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: amvgpu-coordinator:system:volume-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler" }
subjects:
  - {kind: ServiceAccount, name: amvgpu-coordinator, namespace: amvgpu-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: amvgpu-plugin
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "amvgpu-plugin" }
subjects:
  - {kind: ServiceAccount, name: amvgpu-plugin, namespace: amvgpu-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: amvgpu-coordinator
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: coordinator
rules:
  # kube-scheduler holds the Lease, and the coordinator follows it.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [amvgpu-coordinator], verbs: [get, list, watch, update]}
  # Keep past use for the next leader. RBAC cannot limit `create` to one name.
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [amvgpu-past-use], verbs: [get, list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: amvgpu-coordinator
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: coordinator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: amvgpu-coordinator }
subjects:
  - {kind: ServiceAccount, name: amvgpu-coordinator, namespace: amvgpu-system }
---
apiVersion: v1
kind: Service
metadata:
  name: amvgpu-webhook
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: coordinator
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: amvgpu-plugin
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: plugin
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: amvgpu
      app.kubernetes.io/instance: amvgpu
      app.kubernetes.io/component: plugin
  updateStrategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/component: plugin
        app.kubernetes.io/instance: amvgpu
        app.kubernetes.io/name: amvgpu
        app.kubernetes.io/version: 0.3.0
    spec:
      serviceAccountName: amvgpu-plugin
      hostPID: true  # KFD counts memory by the node's process ids
      enableServiceLinks: false
      imagePullSecrets: []
      nodeSelector: {"kubernetes.io/arch":"amd64","kubernetes.io/os":"linux"}
      tolerations: [{"key":"amd.com/gpu","operator":"Exists"},{"key":"CriticalAddonsOnly","operator":"Exists"}]
      priorityClassName: "system-node-critical"
      containers:
        - name: plugin
          image: "localhost/amvgpu:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - plugin
            - --log-level=info
            - --delivery=device-plugin
            - "--runtime-socket="
            - --allocator-policy=besteffort
            - --pulse=10
            - --dmem-backend=true
            - --dmem-headroom=256
            - --musl-fail-closed=false
            - --supervise
            - --hip-log-level=0
            - "--state-dir=/var/lib/amvgpu"
            - "--claim-files-dir=/var/lib/kubelet/plugins/amvgpu"
            - --cgroup-root=/host/cgroup
            - --ecc-threshold=0
            - --visible-devices-env=true
            - --queue-save-areas=host
            - --reset-events=true
            - --exporter-socket=/host/exporter/amdgpu_device_metrics_exporter_grpc.socket
            - "--compute-partition="
            - --partition-eviction=false
            - --node-labels=true
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - {name: AMVGPU_OWN_NAMESPACE, value: "amvgpu-system" }
            # Not flags, so that `kubectl exec ... amvgpud inspect` has them too.
            - {name: AMVGPU_MODE, value: "coordinator" }
            - {name: AMVGPU_SPLIT_COUNT, value: "0" }
            - {name: AMVGPU_EXCLUDE_GPUS, value: "" }
            - {name: AMVGPU_RESERVED_MEMORY, value: "0" }
            - {name: AMVGPU_OPERATING_MODE, value: "" }
            - {name: AMVGPU_RESOURCE_NAMING_STRATEGY, value: single }
            - {name: AMVGPU_DEV_ROOT, value: /host/dev}
          ports:
            - {name: probes, containerPort: 9394}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          resources: {"requests":{"cpu":"20m","memory":"64Mi"}}
          # The coordinator now binds nothing here, and the pods that it has bound still arrive.
          lifecycle:
            preStop: {sleep: {seconds: 2}}
          securityContext:
            privileged: true  # KFD hides a GPU from a process that may not open its render node
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
            - {name: plugins-registry, mountPath: /var/lib/kubelet/plugins_registry}
            - {name: state, mountPath: "/var/lib/amvgpu" }
            # A container's own /dev never shows a driver that loads later.
            - {name: dev, mountPath: /host/dev, readOnly: true}
            - {name: cgroup, mountPath: /host/cgroup}
            - {name: sys, mountPath: /sys}  # writable, for partition switches
            - {name: exporter, mountPath: /host/exporter, readOnly: true}
            - {name: claims-cdi, mountPath: /var/run/cdi}
            - {name: claim-files, mountPath: "/var/lib/kubelet/plugins/amvgpu" }
      volumes:
        - name: device-plugins
          hostPath: {path: "/var/lib/kubelet/device-plugins", type: Directory}
        - name: pod-resources
          hostPath: {path: "/var/lib/kubelet/pod-resources", type: Directory}
        - name: plugins-registry
          hostPath: {path: "/var/lib/kubelet/plugins_registry", type: Directory}
        - name: state
          hostPath: {path: "/var/lib/amvgpu", type: DirectoryOrCreate}
        - name: dev
          hostPath: {path: /dev}
        - name: sys
          hostPath: {path: /sys}
        - name: exporter
          hostPath: {path: "/var/lib/amd-metrics-exporter", type: DirectoryOrCreate}
        - name: cgroup
          hostPath: {path: "/sys/fs/cgroup", type: Directory}
        - name: claims-cdi
          hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}
        - name: claim-files
          hostPath: {path: "/var/lib/kubelet/plugins/amvgpu", type: DirectoryOrCreate}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: amvgpu-coordinator
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: coordinator
  annotations:
    amvgpu.io/elects: "true"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: amvgpu
      app.kubernetes.io/instance: amvgpu
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: coordinator
        app.kubernetes.io/instance: amvgpu
        app.kubernetes.io/name: amvgpu
        app.kubernetes.io/version: 0.3.0
      annotations:
        amvgpu.io/scheduler-config: 1f8459192a06df7ef158669ba70b09ce44a7d683d2e8bc99df0a69744fdb2a1a
    spec:
      serviceAccountName: amvgpu-coordinator
      enableServiceLinks: false
      imagePullSecrets: []
      nodeSelector: {"kubernetes.io/arch":"amd64","kubernetes.io/os":"linux"}
      tolerations: [{"key":"amd.com/gpu","operator":"Exists"},{"key":"CriticalAddonsOnly","operator":"Exists"}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: amd.com/gpu.device-id
                operator: DoesNotExist
            weight: 10
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: coordinator
                  app.kubernetes.io/instance: amvgpu
                  app.kubernetes.io/name: amvgpu
              topologyKey: kubernetes.io/hostname
            weight: 100
      priorityClassName: "system-cluster-critical"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: "localhost/amvgpu:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - coordinator
            - --log-level=info
            - --delivery=device-plugin
            - --scheduler-name=amvgpu
            - --own-namespace=amvgpu-system
            - --lease-name=amvgpu-coordinator
            - --webhook-config=amvgpu-webhook
            - --late-webhook-config=zz-amvgpu-webhook
            - --webhook-address=:9443
            - --probe-address=:9395
            - --extender-address=127.0.0.1:9396
            - "--accept-scheduler-names=hami-scheduler"
            - "--compute-sharing=false"
            - "--default-cores=0"
            - "--default-gpu=1"
            - "--default-mem=0"
            - "--gpu-scheduler-policy=spread"
            - "--group-timeout=1800"
            - "--hold-seconds=30"
            - "--longest-grace=600"
            - "--node-scheduler-policy=binpack"
            - "--zone-label=amvgpu.io/zone"
            - --reserve-after=300
            - --fair-sharing=false
            - --fair-sharing-half-life=0
            - --resource-naming-strategy=single
            - --kueue=false
          env:
            - name: AMVGPU_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: webhook, containerPort: 9443 }
            - {name: probes, containerPort: 9395 }
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          resources: {"requests":{"cpu":"50m","memory":"64Mi"}}
          securityContext: {"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true}
          # The API server sends it pods until the Service's endpoints have caught up.
          lifecycle:
            preStop: {sleep: {seconds: 3}}
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          command: [kube-scheduler, --config=/etc/scheduler/config.yaml, --secure-port=0]
          # Beside a failed coordinator it must give up the Lease, so that the other replica can lead.
          # It takes the Lease again until kubelet delays its restart, which needs quick failures.
          livenessProbe:
            httpGet: {path: /healthz, port: 9395 }
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {"requests":{"cpu":"100m","memory":"128Mi"}}
          securityContext: {"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true}
          volumeMounts:
            - {name: scheduler-config, mountPath: /etc/scheduler, readOnly: true}
      volumes:
        - name: scheduler-config
          configMap: {name: amvgpu-scheduler }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zz-amvgpu-webhook
  # AKS then adds no selectors. These webhooks skip kube-system by themselves.
  labels:
    admissions.enforcer/disabled: "true"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: late-pods.amvgpu.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    clientConfig:
      # The coordinator, or cert-manager, adds the caBundle.
      service:
        name: amvgpu-webhook
        namespace: amvgpu-system
        path: /webhook
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "amvgpu-system"]}
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    objectSelector:
      matchExpressions:
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    matchConditions:
      # One condition, because the API server evaluates every condition, even after a false one.
      - name: asks-another-scheduler-for-an-amd-gpu
        expression: >-
          !(object.spec.schedulerName in ["amvgpu", "amvgpu-claims"]) && (
          (object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : []))
          .exists(c, has(c.resources) && has(c.resources.limits) &&
          c.resources.limits.exists(name, (name.startsWith("amd.com/gpu") || name in ["amvgpu.io/gpu", "amvgpu.io/claims"]) && string(c.resources.limits[name]) != "0")) ||
          object.metadata.?annotations[?"amvgpu.io/claim-requests"].hasValue())
  # Applying a bare pod again would undo the first webhook's changes, and so be refused.
  - name: updated-pods.amvgpu.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: amvgpu-webhook
        namespace: amvgpu-system
        path: /updates
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "amvgpu-system"]}
    objectSelector:
      matchLabels: {amvgpu.io/patched: "true"}
    matchConditions:
      - name: changes-a-container
        expression: >-
          object.spec.containers != oldObject.spec.containers ||
          object.spec.?initContainers.orValue([]) != oldObject.spec.?initContainers.orValue([])
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: amvgpu-webhook
  # AKS then adds no selectors. These webhooks skip kube-system by themselves.
  labels:
    admissions.enforcer/disabled: "true"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: pods.amvgpu.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    clientConfig:
      # The coordinator, or cert-manager, adds the caBundle.
      service:
        name: amvgpu-webhook
        namespace: amvgpu-system
        path: /webhook
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "amvgpu-system"]}
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    objectSelector:
      matchExpressions:
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    # It fails closed, so it must never see a pod that does not need amvgpu.
    matchConditions:
      - name: asks-for-an-amd-gpu
        expression: >-
          (object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : []))
          .exists(c, has(c.resources) && has(c.resources.limits) &&
          c.resources.limits.exists(name, (name.startsWith("amd.com/gpu") || name in ["amvgpu.io/gpu", "amvgpu.io/claims"]) && string(c.resources.limits[name]) != "0")) ||
          object.metadata.?annotations[?"amvgpu.io/claim-requests"].hasValue()
  # The coordinator adds a twin of the webhook above for the namespaces that a quota governs.
  - name: projects.amvgpu.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: amvgpu-webhook
        namespace: amvgpu-system
        path: /quotas
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [amvgpu.io], apiVersions: ["*"], resources: [projects]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: amvgpu-bookings
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A status update can change annotations too, and a Binding's are copied to its pod.
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, pods/binding, bindings]}
  matchConditions:
    # Each later step converts the pod again, so nearly all writes to pods should end here. It is one
    # condition with the cheap tests first, because the API server evaluates every condition.
    - name: may-touch-a-booking-or-a-gate
      expression: >-
        request.userInfo.username == "system:serviceaccount:amvgpu-system:amvgpu-coordinator" ? (oldObject == null ? request.kind.kind != "Pod" && object.metadata.?annotations[?"amvgpu.io/init-sizes"].hasValue() : object.metadata.?annotations[?"amvgpu.io/init-sizes"] != oldObject.metadata.?annotations[?"amvgpu.io/init-sizes"]) :
        (oldObject != null && has(dyn(oldObject).spec.schedulingGates)) ||
        (object.metadata.?annotations != (oldObject == null ? optional.none() : oldObject.metadata.?annotations) &&
        ["amvgpu.io/hold", "amvgpu.io/grace-over", "amvgpu.io/init-sizes", "amvgpu.io/claim-requests",
        "amvgpu.io/resize-status", "amvgpu.io/burst-limit", "amvgpu.io/resize-applied", "amvgpu.io/burst-overdue", "amvgpu.io/idle-since",
        "hami.io/amd-devices-allocated", "hami.io/amd-devices-to-allocate", "hami.io/amd-cu-allocated"]
        .exists(key, object.metadata.?annotations[?key] != (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?key])))
  variables:
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: before
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    # A pod that has opted out of the webhook may bring its own booking, which the node checks.
    # The plugin adds a missing one to a pod that another plugin has served.
    - name: protected
      expression: >-
        ["amvgpu.io/hold", "amvgpu.io/grace-over", "amvgpu.io/resize-status", "amvgpu.io/burst-limit"] +
        (request.userInfo.username == "system:serviceaccount:amvgpu-system:amvgpu-plugin" ? [] : ["amvgpu.io/resize-applied", "amvgpu.io/burst-overdue", "amvgpu.io/idle-since"]) +
        (oldObject == null && request.kind.kind == "Pod" ? [] : ["amvgpu.io/claim-requests"]) +
        (oldObject == null && request.kind.kind == "Pod" ? [] : ["hami.io/amd-devices-allocated"] +
         (request.userInfo.username == "system:serviceaccount:amvgpu-system:amvgpu-plugin" ? [] : ["hami.io/amd-devices-to-allocate", "hami.io/amd-cu-allocated"]))
        .filter(key, request.userInfo.username != "system:serviceaccount:amvgpu-system:amvgpu-plugin" || key in variables.before)
    - name: changed
      expression: variables.protected.filter(key, variables.after[?key] != variables.before[?key])
  validations:
    - expression: >-
        !(oldObject == null ? request.kind.kind != "Pod" && object.metadata.?annotations[?"amvgpu.io/init-sizes"].hasValue() : object.metadata.?annotations[?"amvgpu.io/init-sizes"] != oldObject.metadata.?annotations[?"amvgpu.io/init-sizes"])
      message: the annotation amvgpu.io/init-sizes cannot be changed once the pod exists; create a new pod with other limits
      reason: Forbidden
    - expression: size(variables.changed) == 0
      messageExpression: >-
        "only amvgpu may write the annotation " + variables.changed[0] + "; leave it as it is"
      reason: Forbidden
    - expression: >-
        oldObject == null ||
        !dyn(oldObject).spec.?schedulingGates.orValue([]).exists(gate, gate.name == "amvgpu.io/claims") ||
        dyn(object).spec.?schedulingGates.orValue([]).exists(gate, gate.name == "amvgpu.io/claims")
      message: only amvgpu may lift the gate amvgpu.io/claims; the pod's events say what it waits for
      reason: Forbidden
    - expression: >-
        oldObject == null ||
        !dyn(oldObject).spec.?schedulingGates.orValue([]).exists(gate, gate.name == "amvgpu.io/gate") ||
        dyn(object).spec.?schedulingGates.orValue([]).exists(gate, gate.name == "amvgpu.io/gate")
      message: only amvgpu may lift the gate amvgpu.io/gate; the pod's conditions say what it waits for
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: amvgpu-admitted
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "amvgpu-system"]}
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    objectSelector:
      matchExpressions:
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
  matchConditions:
    # A pod that names its node is checked there.
    - name: waits-for-another-scheduler
      expression: '!has(object.spec.nodeName) && !(object.spec.schedulerName in ["amvgpu", "amvgpu-claims"])'
  validations:
    - expression: >-
        !(object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : []))
        .exists(c, has(c.resources) && has(c.resources.limits) &&
        c.resources.limits.exists(name, name.matches("^(amd[.]com/gpu(mem|mem-percentage|cores)?|amvgpu[.]io/(gpu|claims))$") && string(c.resources.limits[name]) != "0"))
      message: >-
        amvgpu's webhook has not seen this pod's AMD GPUs, or a later webhook has changed its scheduler,
        so no card would be booked for it; set spec.schedulerName to amvgpu
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: amvgpu-plugin
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [nodes, pods]}
  matchConditions:
    - name: is-the-plugin
      expression: request.userInfo.username == "system:serviceaccount:amvgpu-system:amvgpu-plugin"
  variables:
    - name: node
      expression: 'request.kind.kind == "Node" ? oldObject.metadata.name : dyn(oldObject).spec.?nodeName.orValue("")'
    - name: labels
      expression: >-
        (object.metadata.?labels.orValue({}).map(key, key) + oldObject.metadata.?labels.orValue({}).map(key, key))
        .filter(key, object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])
    - name: annotations
      expression: >-
        (object.metadata.?annotations.orValue({}).map(key, key) + oldObject.metadata.?annotations.orValue({}).map(key, key))
        .filter(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
  validations:
    - expression: variables.node in request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([])
      message: amvgpu's plugin may change only its own node, and the pods on it
      reason: Forbidden
    - expression: >-
        dyn(object).spec == dyn(oldObject).spec &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        variables.annotations.all(key, key.matches("^(hami|amvgpu)[.]io/") || (request.kind.kind == "Node" &&
          key in ["cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"])) &&
        variables.labels.all(key, key.matches("^((beta[.])?amd[.]com/gpu[.]|hami[.]io/vgpu-node$)"))
      message: amvgpu's plugin may change only its own annotations and labels
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: amvgpu-plugin-slices
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [resource.k8s.io], apiVersions: ["*"], resources: [resourceslices]}
  matchConditions:
    - name: is-the-plugin
      expression: request.userInfo.username == "system:serviceaccount:amvgpu-system:amvgpu-plugin"
  variables:
    # A slice's driver and node cannot change.
    - name: spec
      expression: 'request.operation == "CREATE" ? dyn(object).spec : dyn(oldObject).spec'
  validations:
    - expression: >-
        variables.spec.driver == "gpu.amd.com" &&
        variables.spec.?nodeName.orValue("") in request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([])
      message: amvgpu's plugin may change only its own node's ResourceSlices of the driver gpu.amd.com
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: amvgpu-bookings
spec:
  policyName: amvgpu-bookings
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: amvgpu-admitted
spec:
  policyName: amvgpu-admitted
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: amvgpu-plugin
spec:
  policyName: amvgpu-plugin
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: amvgpu-plugin-slices
spec:
  policyName: amvgpu-plugin-slices
  validationActions: [Deny]
