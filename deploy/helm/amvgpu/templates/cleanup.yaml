{{- /* Helm runs this after it has deleted everything else. */ -}}

{{- /* It runs once on each node, as root for the state folder's sake. */ -}}
{{- define "amvgpu.cleanupNodePod" -}}
{{- $dp := .Values.dp -}}
metadata:
  generateName: {{ include "amvgpu.name" (list . "cleanup-") }}
  labels:
    {{- include "amvgpu.labels" (list . "cleanup-node") | nindent 4 }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  hostPID: true  # cgroup v1 hides the processes of other namespaces
  imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
  tolerations: [{operator: Exists}]
  securityContext:
    seLinuxOptions: {type: spc_t}  # a container's usual type may not touch the node's files
  containers:
    - name: cleanup
      {{- include "amvgpu.image" . | nindent 6 }}
      args: [cleanup-node, --state-dir=/host/state, --claim-files-dir=/host/claim-files, --cgroup-root=/host/cgroup{{ if $dp.cdi.enabled }}, --cdi-spec-dir=/host/cdi{{ end }}]
      securityContext: {{ include "amvgpu.confined" . }}
      volumeMounts:
        - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
        - {name: state, mountPath: /host/state}
        - {name: cgroup, mountPath: /host/cgroup, readOnly: true}
        {{- if $dp.cdi.enabled }}
        - {name: cdi, mountPath: /host/cdi}
        {{- end }}
        {{- if eq .Values.mode "coordinator" }}
        - {name: claims-cdi, mountPath: /var/run/cdi}
        - {name: claim-files, mountPath: /host/claim-files}
        {{- end }}
  volumes:
    - {name: device-plugins, hostPath: {path: {{ include "amvgpu.devicePluginDir" . }} } }
    - {name: state, hostPath: {path: {{ quote $dp.stateDir }} } }
    - {name: cgroup, hostPath: {path: {{ quote $dp.cgroupRoot }} } }
    {{- if $dp.cdi.enabled }}
    - {name: cdi, hostPath: {path: {{ quote $dp.cdi.specDir }} } }
    {{- end }}
    {{- if eq .Values.mode "coordinator" }}
    - {name: claims-cdi, hostPath: {path: /var/run/cdi, type: DirectoryOrCreate} }
    - {name: claim-files, hostPath: {path: {{ include "amvgpu.claimFilesDir" . | quote }}, type: DirectoryOrCreate} }
    {{- end }}
{{- end -}}

{{- if dig "enabled" true (.Values.cleanup | default dict) -}}
{{- $cleanup := list . "cleanup" -}}
{{- $name := include "amvgpu.name" $cleanup -}}
{{- $lease := include "amvgpu.name" (list . "coordinator") -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "amvgpu.metadata" $cleanup | nindent 2 }}
  {{- include "amvgpu.hook" (list "post-delete" 0) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- include "amvgpu.hook" (list "post-delete" 0) | nindent 2 }}
rules:
  # Lift gates, and remove our annotations, labels and conditions.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, patch]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # Withdraw the GPUs that the plugin has published for DRA.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, delete]}
  # Resume the jobs that we have suspended.
  {{- include "amvgpu.ownerRules" (list . (dict "suspend" true) "get, list, patch") | indent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "amvgpu.metadata" $cleanup | nindent 2 }}
  {{- include "amvgpu.hook" (list "post-delete" 0) | nindent 2 }}
rules:
  # Run the pods that remove each node's files.
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
  # kube-scheduler has made it, so Helm does not know it.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $lease }}], verbs: [delete]}
  {{- if include "amvgpu.onOpenShift" . }}
  - {{ include "amvgpu.sccRule" "privileged" }}
  {{- end }}
{{- if hasPrefix "system-" ((.Values.cleanup).priorityClassName | default "") }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "amvgpu.metadata" $cleanup | nindent 2 }}
  {{- include "amvgpu.hook" (list "post-delete" 0) | nindent 2 }}
spec:
  {{- include "amvgpu.priorityQuota" . | nindent 2 }}
{{- end }}
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: {{ $name }}
  {{- if eq . "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  {{- include "amvgpu.hook" (list "post-delete" 1) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: {{ $name }} }
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace }} }
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "amvgpu.metadata" $cleanup | nindent 2 }}
  {{- include "amvgpu.hook" (list "post-delete" 2) | nindent 2 }}
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 3600  # or one whose image cannot be pulled would wait for ever
  template:
    metadata:
      {{- include "amvgpu.podMetadata" (dict "root" . "component" "cleanup" "values" .Values.cleanup) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "amvgpu.placement" (dict "root" . "values" .Values.cleanup "inherited" (include "amvgpu.jobTolerations" .)) | nindent 6 }}
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: cleanup
          {{- include "amvgpu.image" . | nindent 10 }}
          args:
            - cleanup
            - --own-namespace={{ .Release.Namespace }}
            - --release={{ .Release.Name }}
            - --lease-name={{ $lease }}
            - {{ print "--node-pod=" (include "amvgpu.cleanupNodePod" . | fromYaml | toJson) | squote }}
          securityContext: {{ include "amvgpu.confined" . }}
{{- end }}
