# Made by scripts/manifests from the chart. docs/install.md says how to use it.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: amvgpu-cleanup
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: cleanup
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: amvgpu-cleanup
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
rules:
  # Lift gates, and remove our annotations, labels and conditions.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, patch]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # Withdraw the GPUs that the plugin has published for DRA.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, delete]}
  # Resume the jobs that we have suspended.  
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, patch]}
  - {apiGroups: [kubeflow.org], resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs], verbs: [get, list, patch]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [get, list, patch]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get, list, patch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get, list, patch]}
  - {apiGroups: [workload.codeflare.dev], resources: [appwrappers], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: amvgpu-cleanup
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: amvgpu-cleanup }
subjects:
  - {kind: ServiceAccount, name: amvgpu-cleanup, namespace: amvgpu-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: amvgpu-cleanup
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: cleanup
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
rules:
  # Run the pods that remove each node's files.
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
  # kube-scheduler has made it, so Helm does not know it.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [amvgpu-coordinator], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: amvgpu-cleanup
  namespace: amvgpu-system
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: amvgpu-cleanup }
subjects:
  - {kind: ServiceAccount, name: amvgpu-cleanup, namespace: amvgpu-system }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: amvgpu-cleanup
  namespace: amvgpu-system
  labels:
    app.kubernetes.io/name: amvgpu
    app.kubernetes.io/instance: amvgpu
    app.kubernetes.io/component: cleanup
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "2"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 3600  # or one whose image cannot be pulled would wait for ever
  template:
    metadata:
      labels:
        app.kubernetes.io/component: cleanup
        app.kubernetes.io/instance: amvgpu
        app.kubernetes.io/name: amvgpu
        app.kubernetes.io/version: 0.3.0
    spec:
      restartPolicy: Never
      serviceAccountName: amvgpu-cleanup
      imagePullSecrets: []
      nodeSelector: {"kubernetes.io/arch":"amd64","kubernetes.io/os":"linux"}
      tolerations: [{"key":"amd.com/gpu","operator":"Exists"},{"key":"CriticalAddonsOnly","operator":"Exists"}]
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: cleanup
          image: "localhost/amvgpu:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - cleanup
            - --own-namespace=amvgpu-system
            - --release=amvgpu
            - --lease-name=amvgpu-coordinator
            - '--node-pod={"metadata":{"generateName":"amvgpu-cleanup-","labels":{"app.kubernetes.io/component":"cleanup-node","app.kubernetes.io/instance":"amvgpu","app.kubernetes.io/name":"amvgpu"}},"spec":{"automountServiceAccountToken":false,"containers":[{"args":["cleanup-node","--state-dir=/host/state","--claim-files-dir=/host/claim-files","--cgroup-root=/host/cgroup"],"image":"localhost/amvgpu:0.3.0","imagePullPolicy":"IfNotPresent","name":"cleanup","securityContext":{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true},"volumeMounts":[{"mountPath":"/var/lib/kubelet/device-plugins","name":"device-plugins"},{"mountPath":"/host/state","name":"state"},{"mountPath":"/host/cgroup","name":"cgroup","readOnly":true},{"mountPath":"/var/run/cdi","name":"claims-cdi"},{"mountPath":"/host/claim-files","name":"claim-files"}]}],"hostPID":true,"imagePullSecrets":[],"restartPolicy":"Never","securityContext":{"seLinuxOptions":{"type":"spc_t"}},"tolerations":[{"operator":"Exists"}],"volumes":[{"hostPath":{"path":"/var/lib/kubelet/device-plugins"},"name":"device-plugins"},{"hostPath":{"path":"/var/lib/amvgpu"},"name":"state"},{"hostPath":{"path":"/sys/fs/cgroup"},"name":"cgroup"},{"hostPath":{"path":"/var/run/cdi","type":"DirectoryOrCreate"},"name":"claims-cdi"},{"hostPath":{"path":"/var/lib/kubelet/plugins/amvgpu","type":"DirectoryOrCreate"},"name":"claim-files"}]}}'
          securityContext: {"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true}
