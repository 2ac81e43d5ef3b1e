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
  # Tell of faults and refusals.
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: amvgpu-plugin
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "amvgpu-plugin" }
subjects:
  - {kind: ServiceAccount, name: amvgpu-plugin, namespace: amvgpu-system }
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
            - {name: AMVGPU_MODE, value: "exclusive" }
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
          securityContext:
            privileged: true  # KFD hides a GPU from a process that may not open its render node
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
            - {name: plugins-registry, mountPath: /var/lib/kubelet/plugins_registry, readOnly: true}
            - {name: state, mountPath: "/var/lib/amvgpu" }
            # A container's own /dev never shows a driver that loads later.
            - {name: dev, mountPath: /host/dev, readOnly: true}
            - {name: cgroup, mountPath: /host/cgroup}
            - {name: sys, mountPath: /sys}  # writable, for partition switches
            - {name: exporter, mountPath: /host/exporter, readOnly: true}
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
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: amvgpu-plugin
spec:
  policyName: amvgpu-plugin
  validationActions: [Deny]
